# Later entries win, and the command line wins over all of them.
defaults:
  - _self_
  - task: native
  - protocol: subject
  - optimizer: adam
  - augment: none
  - xai: none
  - model: cnn3
  - data: synthetic
  - override hydra/job_logging: none
  - override hydra/hydra_logging: default

name: null  # what reports call the method; by default the model's name
seed: 0  # weights, batch order, augmentation and searches
split_seed: 0  # folds, augmented copies and shuffled labels
batch_size: ${recipe.batch_size}
results_dir: results
run_dir: null  # by default <results_dir>/<readable name>-<hash of settings and data>

# How the model's paper trained and tested it. These values serve models that have no paper.
recipe:
  trains: true  # false for a method that has no epochs or batches
  input_size: 128
  epochs: 20
  batch_size: 32
  lr: 0.001
  momentum: 0
  split:  # under protocol=paper
    folds: 1
    test: 0.1
    val: 0.1
    enlarge: null
    enlarge_total: null
    enlarge_level: null
  demo:  # on synthetic data
    epochs: 10
    batch_size: ${recipe.batch_size}

# Arguments of Lightning's Trainer. Others can be added on the command line.
trainer:
  max_epochs: ${recipe.epochs}
  accelerator: auto
  devices: 1
  precision: auto  # bf16-mixed where the hardware has bfloat16, else 32-true
  num_sanity_val_steps: 0
  logger: false
  enable_checkpointing: false
  enable_progress_bar: false
  enable_model_summary: false

hydra:
  output_subdir: null
  run:
    dir: .
  sweep:
    dir: ${results_dir}/sweeps/${now:%Y-%m-%d_%H-%M-%S}
    subdir: .
