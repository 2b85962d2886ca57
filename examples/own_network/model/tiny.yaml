# @package _global_
model:
  _target_: adbench.Classifier
  net:
    _target_: tiny_net.TinyNet
    num_classes: null  # adbench fills this in
    width: 8

recipe:
  input_size: 64
  lr: 0.01
