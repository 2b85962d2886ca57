# @package _global_
# Capsules straight on images: docs/papers/mgto.md
defaults:
  - override /recipe: mgto

model:
  _target_: adbench.methods.heads.CapsuleClassifier
  net:
    _target_: adbench.nets.capsnet.ImageCapsNet
    num_classes: null
    input_size: ${input_size}
    routings: 3

recipe:
  input_size: 128
  demo: {epochs: 4}
