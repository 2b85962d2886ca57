# @package _global_
model:
  _target_: adbench.methods.baselines.Linear
  num_classes: null
  input_size: ${recipe.input_size}
  C: 0.01

recipe:
  trains: false
  input_size: 64
