schedule: {epochs: 100, batch_size: 64, lr: 0.001}
_target_: adbench.Classifier
net:
  _target_: adbench.nets.vector_image.VectorAsImage
  size: 128
  net:
    _target_: adbench.nets.cnn3.CNN3
    num_classes: null
    input_size: ${..size}
    dropout: 0.05
