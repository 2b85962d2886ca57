# @package _global_
# MGTO-CapsNet, Table 5: each pair of stages.
defaults:
  - override /model: mgto_capsnet

hydra:
  mode: MULTIRUN
  sweeper:
    params:
      task: ad_vs_cn,mci_vs_ad,cn_vs_mci
