defaults: [general, _self_]
input_size: 64
epochs: 20
batch_size: 32
lr: 0.001
split:
  test: 0.2
  val: 0
  enlarge: before_split
  enlarge_level: 0.984  # 2,519 mild images beside 2,560
