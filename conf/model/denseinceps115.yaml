# @package _global_
# Rauf et al.: docs/papers/rauf.md
defaults:
  - override /recipe: rauf
  - override /optimizer: sgd
  - override /augment: rauf

model:
  _target_: adbench.Classifier
  net:
    _target_: adbench.nets.denseinceps.DenseIncepS115
    num_classes: null
    branches: both  # or dense, or inception
    literal: false  # true averages before attention, as the paper's text does
