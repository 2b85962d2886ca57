defaults: [general, _self_]
input_size: 128
epochs: 100
batch_size: 64
lr: 0.001
split:
  test: 0.1
  val: 0.1
  enlarge: before_split
  enlarge_total: 1.5740625  # 10,074 images from 6,400
