# @package _global_
# Arafa et al.: docs/papers/arafa.md
defaults:
  - override /recipe: arafa
  - override /augment: arafa

model:
  _target_: adbench.Classifier
  net:
    _target_: adbench.nets.arafa.ArafaCNN
    num_classes: null
    input_size: ${input_size}
    dropout: 0
