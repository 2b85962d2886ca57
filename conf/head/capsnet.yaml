_target_: adbench.methods.heads.CapsuleClassifier
net:
  _target_: adbench.nets.capsnet.VectorCapsNet
  num_classes: null
  in_features: null
  routings: 3
