# @package _global_
# The control: part of GFSGD's gain may be only a larger step.
defaults:
  - override /optimizer: sgd
  - override /search: rate
