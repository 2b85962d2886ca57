# @package _global_
# An ImageNet network that the papers compare against, fine-tuned whole.
defaults:
  - override /recipe: resnet50

model:
  _target_: adbench.Classifier
  net:
    _target_: adbench.nets.pretrained.TimmNet
    num_classes: null
    name: resnet50.a1_in1k
    pretrained: true
