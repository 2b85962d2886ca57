# @package _global_
# Arafa et al., Tables 5 and 6.
defaults:
  - override /model: arafa_cnn
  - override /task: mild_vs_non

hydra:
  mode: MULTIRUN
  sweeper:
    params:
      model.net.dropout: 0,0.2,0.5
      batch_size: 16,32,64,128
      ++trainer.max_epochs: 10,15,20
