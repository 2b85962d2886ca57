schedule: {epochs: 100, batch_size: 64, lr: 0.001}
_target_: adbench.Classifier
net:
  _target_: adbench.nets.vector_image.VectorAsImage
  size: 128
  net:
    _target_: adbench.nets.pretrained.TimmNet
    num_classes: null
    name: resnet50.a1_in1k
    drop_rate: 0.05
    pretrained: true
