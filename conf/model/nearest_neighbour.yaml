# @package _global_
model:
  _target_: adbench.methods.baselines.NearestNeighbour
  num_classes: null

recipe:
  trains: false
  input_size: 64
