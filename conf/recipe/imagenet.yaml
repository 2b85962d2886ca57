# Fine-tuning a pretrained network, where no paper gives a recipe.
defaults: [general, _self_]
input_size: 224
lr: 0.0001
demo: {epochs: 3, batch_size: 16, input_size: 80}
