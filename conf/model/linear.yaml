# @package _global_
# Logistic regression on pixels.
defaults:
  - override /recipe: baseline

model:
  _target_: adbench.methods.baselines.Linear
  num_classes: null
  input_size: ${input_size}
  C: 0.01

recipe:
  search_space:
    penalty: {key: model.C, low: 1.0e-5, high: 10.0, log: true}
