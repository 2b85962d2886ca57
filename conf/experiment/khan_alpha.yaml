# @package _global_
# Khan et al., Table 3, with SGD at a tuned rate as a control.
defaults:
  - override /model: frcnn

hydra:
  mode: MULTIRUN
  sweeper:
    params:
      +khan_row: sgd,tuned_sgd,alpha_0.8,alpha_0.9,alpha_1.0,alpha_1.1,alpha_1.2,alpha_1.3,alpha_1.4,alpha_1.5,alpha_1.6
