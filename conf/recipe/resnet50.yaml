# timm's a1 weights barely move at the usual fine-tuning rate.
defaults: [imagenet, _self_]
lr: 0.001
