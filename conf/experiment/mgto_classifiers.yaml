# @package _global_
# MGTO-CapsNet, Tables 2 to 4, 6 and 7: each classifier on the selected features.
defaults:
  - override /model: mgto_capsnet
  - override /task: three_class

hydra:
  mode: MULTIRUN
  sweeper:
    params:
      head: cnn,googlenet,vgg16,alexnet,resnet50,dbn,capsnet
