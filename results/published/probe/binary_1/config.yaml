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
  merge: binary
  stages: null
  positive: null
  converters: null
protocol:
  _target_: adbench.data.splitting.protocols.SubjectProtocol
  name: subject
  folds: 5
  only_fold: null
  shuffle_labels: false
  val: 0.2
  calibrate: true
  join_copies: true
  patience: null
  train_share: 1.0
split_seed: 1
covariates: []
prevalence: 0.1
job: train
name: probe_vit_small_patch14_dinov2.lvd142m
choices:
  external: none
  xai: none
  scheduler: none
  pooling: none
  loss: default
  preprocess: standard
  region: whole
  model: probe
  data: kaggle
  task: binary
  protocol: subject
  optimizer: adam
  augment: none
  segmenter: none
  selector: none
  head: none
  search: none
seed: 0
input_size: 224
batch_size: 32
usual_stages:
  segmenter: none
  selector: none
  head: none
  search: none
fold: null
results_dir: null
run_dir: null
model:
  _target_: adbench.methods.linear_probe.LinearProbe
  name: vit_small_patch14_dinov2.lvd142m
  input:
    kind: scan
  num_classes: null
  encoder:
    _target_: adbench.stages.extractors.ImageNetFeatures
    name: vit_small_patch14_dinov2.lvd142m
    input_size: 224
  penalties:
  - 0.03
  - 0.1
  - 0.3
  - 1
  - 3
  - 10
segmenter: null
selector: null
head: null
augment:
  _target_: adbench.data.batches.augment.Augment
  horizontal_flip: false
  vertical_flip: false
  rotation: 0
  shear: 0
  zoom: 0
  shift: 0
optimizer:
  _target_: torch.optim.Adam
  _partial_: true
  lr: 0.001
  weight_decay: 0
  fused: true
scheduler: null
loss: null
pooling: null
search: null
trainer:
  max_epochs: 20
  accelerator: auto
  devices: 1
  precision: auto
  num_sanity_val_steps: 0
  logger: false
  enable_checkpointing: false
  enable_progress_bar: false
  enable_model_summary: false
recipe:
  epochs: 20
  batch_size: 32
  input_size: 224
  lr: 0.001
  momentum: 0.0
  weight_decay: 0.0
  split:
    folds: 1
    test: 0.1
    val: 0.1
    enlarge: null
    enlarge_total: null
    enlarge_level: null
  demo:
    epochs: 10
    batch_size: 32
    input_size: 56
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
