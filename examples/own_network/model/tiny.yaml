_target_: adbench.Classifier
net:
  _target_: tiny_net.TinyNet
  num_classes: null  # adbench fills this in
  width: 8
