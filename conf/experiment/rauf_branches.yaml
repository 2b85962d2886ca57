# @package _global_
# Rauf et al., Tables 6 and 7: each branch alone. rauf_heads and rauf_cfo give the other rows.
defaults:
  - override /model: denseinceps115_cfo
  - override /selector: none

hydra:
  mode: MULTIRUN
  sweeper:
    params:
      model.net.branches: inception,dense
      head: nnn,mnn,swnn,bnn,tnn
