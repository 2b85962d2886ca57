schedule: {epochs: 100, batch_size: 64, lr: 0.001}
_target_: adbench.methods.heads.DeepBeliefClassifier
net:
  _target_: adbench.nets.dbn.DeepBeliefNet
  num_classes: null
  in_features: null
  dropout: 0.05
