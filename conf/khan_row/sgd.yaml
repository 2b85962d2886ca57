# @package _global_
defaults:
  - override /optimizer: sgd
