# @package _global_
# Ullah and Jamjoom's comparison with transfer learning, all under their recipe.
defaults:
  - override /recipe: ullah
  - override /augment: ullah

hydra:
  mode: MULTIRUN
  sweeper:
    params:
      model: cnn3,vgg16,resnet50
