# @package _global_
# Ullah and Jamjoom, Table 3. The paper reports its best run, so this repeats it.
defaults:
  - override /model: cnn3

hydra:
  mode: MULTIRUN
  sweeper:
    params:
      seed: 0,1,2,3,4
