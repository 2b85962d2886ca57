# @package _global_
# Khan et al.: docs/papers/khan.md
defaults:
  - override /recipe: khan
  - override /optimizer: gfsgd
  - override /augment: khan

model:
  _target_: adbench.Classifier
  net:
    _target_: adbench.nets.frcnn.FrCNN
    num_classes: null
    input_size: ${input_size}
