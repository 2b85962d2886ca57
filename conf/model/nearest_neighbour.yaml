# @package _global_
# The class of the closest training image, on raw pixels.
defaults:
  - override /recipe: baseline

model:
  _target_: adbench.methods.baselines.NearestNeighbour
  num_classes: null
