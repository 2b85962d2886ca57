# @package _global_
# Arafa et al.: docs/papers/arafa.md
defaults:
  - override /recipe: arafa_vgg16
  - override /augment: arafa

model:
  _target_: adbench.Classifier
  net:
    _target_: adbench.nets.arafa.VGG16
    num_classes: null
    input_size: ${input_size}
    dropout: 0.2
    pretrained: true
