# @package _global_
# Arafa et al., Tables 7 and 8. The ratio applies under protocol=paper.
defaults:
  - override /model: arafa_cnn
  - override /task: mild_vs_non

recipe:
  split: {test: 0.3}

hydra:
  mode: MULTIRUN
  sweeper:
    params:
      model.net.dropout: 0,0.2,0.5
      batch_size: 16,32,64,128
      ++trainer.max_epochs: 10,15,20
