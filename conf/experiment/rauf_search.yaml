# @package _global_
# Rauf et al.'s 100 rounds of Bayesian search, repeated inside each training side.
defaults:
  - override /model: denseinceps115_cfo

hydra:
  mode: MULTIRUN
  sweeper:
    params:
      search: none,bayes
