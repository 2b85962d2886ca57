defaults: [general, _self_]
input_size: 227
epochs: 100
batch_size: 64
lr: 0.00014
momentum: 0.7002
split:
  test: 0.3
  val: 0
  enlarge: after_split
  enlarge_level: 1.142857  # 2,560 for each class, where the largest has 2,240
demo: {epochs: 3, batch_size: 16, input_size: 48}
