# @package _global_
optimizer:
  alpha: 1.0
