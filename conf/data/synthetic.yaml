# @package _global_
data:
  _target_: adbench.data.sources.synthetic.read_synthetic
  root: null
  subjects: [24, 16, 12, 8]  # non, very_mild, mild, moderate
  slices: 8
  seed: 0

# A first run should take minutes.
input_size: ${recipe.demo.input_size}
batch_size: ${recipe.demo.batch_size}
trainer:
  max_epochs: ${recipe.demo.epochs}
