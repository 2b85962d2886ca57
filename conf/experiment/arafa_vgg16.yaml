# @package _global_
# Arafa et al., Tables 9 and 10.
defaults:
  - override /model: vgg16
  - override /task: mild_vs_non

hydra:
  mode: MULTIRUN
  sweeper:
    params:
      optimizer: adam,sgd,adadelta,rmsprop,adagrad
      batch_size: 32,64
      ++trainer.max_epochs: 50,250,512
