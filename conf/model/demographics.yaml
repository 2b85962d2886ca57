# @package _global_
# What age and sex achieve without an image.
defaults:
  - override /recipe: baseline

model:
  _target_: adbench.methods.baselines.Demographics
  num_classes: null
  C: 1.0
