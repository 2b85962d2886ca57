# @package _global_
# An ImageNet network that the papers compare against, fine-tuned whole.
defaults:
  - override /recipe: imagenet

model:
  _target_: adbench.Classifier
  net:
    _target_: adbench.nets.pretrained.TorchvisionNet
    num_classes: null
    name: googlenet
    pretrained: true
