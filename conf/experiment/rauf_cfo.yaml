# @package _global_
# Rauf et al., Tables 3 and 5: the five heads after Catch Fish selection.
defaults:
  - override /model: denseinceps115_cfo

hydra:
  mode: MULTIRUN
  sweeper:
    params:
      head: nnn,mnn,swnn,bnn,tnn
