# @package _global_
# Always the commonest class.
defaults:
  - override /recipe: baseline

model:
  _target_: adbench.methods.baselines.Majority
  num_classes: null
