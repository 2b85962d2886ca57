# @package _global_
model:
  _target_: adbench.methods.baselines.Majority
  num_classes: null

recipe:
  trains: false
  input_size: 64
