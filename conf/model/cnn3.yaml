# @package _global_
# Ullah and Jamjoom: docs/papers/ullah.md
defaults:
  - override /optimizer: adam
  - override /augment: ullah

model:
  _target_: adbench.Classifier
  optimizer: ${optimizer}
  net:
    _target_: adbench.nets.cnn3.CNN3
    num_classes: null
    input_size: ${recipe.input_size}
    dropout: 0.25

recipe:
  input_size: 128
  epochs: 100
  batch_size: 64
  lr: 0.001
  split:
    test: 0.1
    val: 0.1
    enlarge: before_split
    enlarge_total: 1.5740625  # 10,074 images from 6,400
