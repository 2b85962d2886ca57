job: train
name: cnn3
usual_stages:
  segmenter: none
  selector: none
  head: none
  search: none
seed: 0
split_seed: 0
input_size: 12
batch_size: 64
results_dir: results
run_dir: c/format_1
trainer:
  max_epochs: 2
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
  merge: null
  stages: null
protocol:
  _target_: adbench.data.protocols.SubjectProtocol
  name: subject
  folds: 3
  val: 0.2
  calibrate: true
  only_fold: 0
  shuffle_labels: false
recipe:
  input_size: 128
  epochs: 100
  batch_size: 64
  lr: 0.001
  momentum: 0
  split:
    folds: 1
    test: 0.1
    val: 0.1
    enlarge: before_split
    enlarge_total: 1.5740625
    enlarge_level: null
  demo:
    epochs: 10
    batch_size: 64
    input_size: 128
  search_space: {}
optimizer:
  _target_: torch.optim.Adam
  _partial_: true
  lr: 0.001
  weight_decay: 0
  fused: true
augment:
  _target_: adbench.data.augment.Augment
  horizontal_flip: true
  vertical_flip: true
  rotation: 15
  shear: 0.2
  zoom: 0.2
  shift: 0
segmenter: null
selector: null
head: null
search: null
xai:
  methods: []
model:
  _target_: adbench.Classifier
  net:
    _target_: adbench.nets.cnn3.CNN3
    num_classes: null
    input_size: 12
    dropout: 0.25
data:
  _target_: adbench.data.sources.synthetic.read_synthetic
  root: null
  subjects:
  - 3
  - 0
  - 0
  - 3
  slices: 1
  seed: 0
choices:
  model: cnn3
  data: synthetic
  task: native
  protocol: subject
  optimizer: adam
  augment: ullah
  segmenter: none
  selector: none
  head: none
  search: none
