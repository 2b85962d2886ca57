job: train
name: resnet18.a1_in1k
usual_stages:
  segmenter: none
  selector: none
  head: none
  search: none
seed: 0
split_seed: 2
input_size: 112
batch_size: 32
fold: null
results_dir: null
run_dir: null
slicing:
  _target_: adbench.data.volumes.slicing.Slicing
  plane: axial
  count: 32
  centre: 0
  span: 0.4
  voxel_mm: 1
  template: null
  mask_brain: false
trainer:
  max_epochs: 4
  accelerator: auto
  devices: 1
  precision: auto
  num_sanity_val_steps: 0
  logger: false
  enable_checkpointing: false
  enable_progress_bar: false
  enable_model_summary: false
  limit_train_batches: 40
task:
  classes: null
  merge: binary
  stages: null
protocol:
  _target_: adbench.data.protocols.SubjectProtocol
  name: subject
  folds: 5
  val: 0.2
  calibrate: true
  join_copies: true
  only_fold: null
  shuffle_labels: false
recipe:
  input_size: 224
  epochs: 20
  batch_size: 32
  lr: 0.0001
  momentum: 0
  split:
    folds: 1
    test: 0.1
    val: 0.1
    enlarge: null
    enlarge_total: null
    enlarge_level: null
  demo:
    epochs: 3
    batch_size: 16
    input_size: 80
  search_space: {}
optimizer:
  _target_: torch.optim.Adam
  _partial_: true
  lr: 0.001
  weight_decay: 0
  fused: true
augment:
  _target_: adbench.data.augment.Augment
  horizontal_flip: false
  vertical_flip: false
  rotation: 0
  shear: 0
  zoom: 0
  shift: 0
segmenter: null
selector: null
head: null
search: null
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
model:
  name: resnet18.a1_in1k
  _target_: adbench.Classifier
  net:
    _target_: adbench.nets.pretrained.TimmNet
    num_classes: null
    name: resnet18.a1_in1k
    pretrained: true
data:
  _target_: adbench.data.sources.kaggle.read_kaggle
  root: null
  skip: []
external: null
choices:
  model: timm
  data: kaggle
  external: none
  task: binary
  protocol: subject
  optimizer: adam
  augment: none
  segmenter: none
  selector: none
  head: none
  search: none
  xai: none
