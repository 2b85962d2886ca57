# @package _global_
# Khan et al.: docs/papers/khan.md
defaults:
  - override /optimizer: gfsgd
  - override /augment: khan

model:
  _target_: adbench.Classifier
  optimizer: ${optimizer}
  net:
    _target_: adbench.nets.frcnn.FrCNN
    num_classes: null
    input_size: ${recipe.input_size}

recipe:
  input_size: 128
  epochs: 35
  batch_size: 32
  lr: 0.001
  split:
    test: 0.15
    val: 0.1275  # 15% of the rest
    enlarge: before_split
    enlarge_total: 1.7473807  # 3 × 3,002 images from 5,154
  demo:
    epochs: 2
