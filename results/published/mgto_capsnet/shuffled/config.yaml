job: train
name: mgto_capsnet
usual_stages:
  segmenter: fuzzy_superpixels
  selector: mgto
  head: capsnet
  search: none
seed: 0
split_seed: 0
input_size: 112
batch_size: 140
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
  max_epochs: 20
  accelerator: auto
  devices: 1
  precision: auto
  num_sanity_val_steps: 0
  logger: false
  enable_checkpointing: false
  enable_progress_bar: false
  enable_model_summary: false
task:
  classes: null
  merge: three_class
  stages: null
protocol:
  _target_: adbench.data.protocols.PaperProtocol
  name: paper
  folds: 5
  test: 0.1
  val: 0
  enlarge: null
  enlarge_total: null
  enlarge_level: null
  only_fold: null
  shuffle_labels: true
recipe:
  input_size: 224
  epochs: 200
  batch_size: 140
  lr: 0.0001
  momentum: 0
  split:
    folds: 5
    test: 0.1
    val: 0
    enlarge: null
    enlarge_total: null
    enlarge_level: null
  demo:
    epochs: 10
    batch_size: 32
    input_size: 224
  search_space: {}
optimizer:
  _target_: torch.optim.Adam
  _partial_: true
  lr: 0.0001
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
data:
  _target_: adbench.data.sources.kaggle.read_kaggle
  root: null
  skip: []
external: null
choices:
  model: mgto_capsnet
  data: kaggle
  external: none
  task: three_class
  protocol: paper
  optimizer: adam
  augment: none
  segmenter: fuzzy_superpixels
  selector: mgto
  head: capsnet
  search: none
  xai: none
