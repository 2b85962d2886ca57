# @package _global_
# An ImageNet network that the papers compare against, fine-tuned whole.
defaults:
  - override /recipe: imagenet

model:
  _target_: adbench.Classifier
  net:
    _target_: adbench.nets.pretrained.TimmNet
    num_classes: null
    name: inception_v3.tv_in1k
    pretrained: true

recipe:
  input_size: 299
