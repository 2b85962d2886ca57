defaults: [general, _self_]
input_size: 128
epochs: 35
batch_size: 32
lr: 0.001
split:
  test: 0.15
  val: 0.1275  # 15% of the rest
  enlarge: before_split
  enlarge_total: 1.7473807  # 3 × 3,002 images from 5,154
demo: {epochs: 2}
