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
  merge: three_class
  stages: null
  positive: null
  converters: null
protocol:
  _target_: adbench.data.splitting.protocols.PaperProtocol
  name: paper
  folds: 5
  only_fold: null
  shuffle_labels: true
  val: 0.0
  test: 0.1
  enlarge: null
  enlarge_total: null
  enlarge_level: null
split_seed: 0
covariates: []
prevalence: 0.1
job: train
name: mgto_capsnet
choices:
  external: none
  xai: none
  scheduler: none
  pooling: none
  loss: default
  preprocess: standard
  region: whole
  model: mgto_capsnet
  data: kaggle
  task: three_class
  protocol: paper
  optimizer: adam
  augment: none
  segmenter: fuzzy_superpixels
  selector: mgto
  head: capsnet
  search: none
seed: 0
input_size: 112
batch_size: 140
usual_stages:
  segmenter: fuzzy_superpixels
  selector: mgto
  head: capsnet
  search: none
fold: null
results_dir: null
run_dir: null
model:
  _target_: adbench.stages.extractors.FixedFeatures
  segmenter:
    _target_: adbench.stages.segmenters.Superpixels
    fuzzy: true
    superpixels: 400
    compactness: 0.1
    clusters: 3
    iterations: 50
  extractors:
    pltp:
      _target_: adbench.stages.extractors.PLTP
      threshold: 5
      grid: 2
    resnet50:
      _target_: adbench.stages.extractors.ImageNetFeatures
      name: resnet50.a1_in1k
    vgg16:
      _target_: adbench.stages.extractors.ImageNetFeatures
      name: vgg16.tv_in1k
segmenter:
  _target_: adbench.stages.segmenters.Superpixels
  fuzzy: true
  superpixels: 400
  compactness: 0.1
  clusters: 3
  iterations: 50
selector:
  _target_: adbench.stages.selection.Selector
  threshold: 0.4
  swarm:
    _target_: adbench.stages.swarms.GorillaTroops
    population: 200
    iterations: 100
    low: 0.2
    high: 0.8
    quasi_reflection: true
head:
  _target_: adbench.methods.heads.CapsuleClassifier
  net:
    _target_: adbench.nets.capsnet.VectorCapsNet
    num_classes: null
    in_features: null
    routings: 3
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
  lr: 0.0001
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
  epochs: 200
  batch_size: 140
  input_size: 224
  lr: 0.0001
  momentum: 0.0
  weight_decay: 0.0
  split:
    folds: 5
    test: 0.1
    val: 0.0
    enlarge: null
    enlarge_total: null
    enlarge_level: null
  demo:
    epochs: 10
    batch_size: 32
    input_size: 224
  search_space: {}
speed:
  folds_at_once: auto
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
