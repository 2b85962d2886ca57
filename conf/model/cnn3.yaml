# @package _global_
# Ullah and Jamjoom: docs/papers/ullah.md
defaults:
  - override /recipe: ullah
  - override /augment: ullah

model:
  _target_: adbench.Classifier
  net:
    _target_: adbench.nets.cnn3.CNN3
    num_classes: null
    input_size: ${input_size}
    dropout: 0.25
