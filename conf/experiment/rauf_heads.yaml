# @package _global_
# Rauf et al., Tables 2 and 4: the five heads on all the fused features.
defaults:
  - override /model: denseinceps115_cfo
  - override /selector: none

hydra:
  mode: MULTIRUN
  sweeper:
    params:
      head: nnn,mnn,swnn,bnn,tnn
