# @package _global_
optimizer:
  alpha: 0.9
