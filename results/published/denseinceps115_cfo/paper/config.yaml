data:
  _target_: adbench.data.sources.kaggle.read_kaggle
  root: null
  skip: []
external: null
slicing:
  _target_: adbench.data.volumes.slicing.Slicing
  plane: axial
  count: 32
  template: null
  mask_brain: false
  preprocess: standard
  region: whole
  centre: 0
  span: 0.4
  voxel_mm: 1
  allow_partial: false
  scaling: own_range
task:
  classes: null
  merge: null
  stages: null
  positive: null
  converters: null
protocol:
  _target_: adbench.data.splitting.protocols.PaperProtocol
  name: paper
  folds: 1
  only_fold: null
  shuffle_labels: false
  val: 0.0
  test: 0.3
  enlarge: after_split
  enlarge_total: null
  enlarge_level: 1.142857
split_seed: 0
covariates: []
prevalence: 0.1
job: train
name: denseinceps115_cfo
choices:
  external: none
  xai: none
  scheduler: none
  pooling: none
  loss: default
  preprocess: standard
  region: whole
  model: denseinceps115_cfo
  data: kaggle
  task: native
  protocol: paper
  optimizer: sgd
  augment: rauf
  segmenter: none
  selector: cfo
  head: swnn
  search: none
seed: 0
input_size: 227
batch_size: 64
usual_stages:
  segmenter: none
  selector: cfo
  head: swnn
  search: none
fold: null
results_dir: null
run_dir: null
model:
  _target_: adbench.Classifier
  net:
    _target_: adbench.nets.denseinceps.DenseIncepS115
    num_classes: null
    branches: both
    literal: false
segmenter: null
selector:
  _target_: adbench.stages.selection.Selector
  threshold: 0.5
  swarm:
    _target_: adbench.stages.swarms.CatchFish
    population: 30
    iterations: 99
    low: 0
    high: 1
head:
  _target_: adbench.methods.heads.ShallowHead
  num_classes: null
  in_features: null
  hidden:
  - 100
  iterations: 1000
augment:
  _target_: adbench.data.batches.augment.Augment
  horizontal_flip: true
  vertical_flip: true
  rotation: 15
  shear: 0
  zoom: 0
  shift: 0
optimizer:
  _target_: torch.optim.SGD
  _partial_: true
  lr: 0.00014
  momentum: 0.7002
  weight_decay: 0
scheduler: null
loss: null
pooling: null
search: null
trainer:
  max_epochs: 100
  accelerator: auto
  devices: 1
  precision: auto
  num_sanity_val_steps: 0
  logger: false
  enable_checkpointing: false
  enable_progress_bar: false
  enable_model_summary: false
recipe:
  epochs: 100
  batch_size: 64
  input_size: 227
  lr: 0.00014
  momentum: 0.7002
  weight_decay: 0.0
  split:
    folds: 1
    test: 0.3
    val: 0.0
    enlarge: after_split
    enlarge_total: null
    enlarge_level: 1.142857
  demo:
    epochs: 3
    batch_size: 16
    input_size: 48
  search_space: {}
speed:
  folds_at_once: auto
  cuda_graph: auto
  compile: auto
xai:
  _target_: adbench.explain.effort.Explaining
  methods: []
  seconds: 60
  fixed:
    cases: null
    lime_samples: null
    lime_segments: null
    occlusion_grid: null
    gradient_steps: null
    curve_steps: null
    randomised_cases: null
logger: null
