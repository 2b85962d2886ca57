# @package _global_
defaults:
  - /data@external: bids
  - override /protocol: external

external:
  classes: null  # from its classes to the training data's; null if they have the same names
