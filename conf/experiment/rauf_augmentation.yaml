# @package _global_
# Rauf et al.: the network with and without augmentation.
defaults:
  - override /model: denseinceps115

hydra:
  mode: MULTIRUN
  sweeper:
    params:
      augment: rauf,none
