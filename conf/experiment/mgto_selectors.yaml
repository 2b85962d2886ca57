# @package _global_
# What quasi-reflection, and selection at all, add to MGTO-CapsNet.
defaults:
  - override /model: mgto_capsnet
  - override /task: three_class

hydra:
  mode: MULTIRUN
  sweeper:
    params:
      selector: none,gto,mgto
