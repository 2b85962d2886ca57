# Later entries win, and the command line wins over all of them.
defaults:
  - _self_
  - preprocess: standard
  - region: whole
  - task: native
  - protocol: subject
  - recipe: general
  - optimizer: adam
  - scheduler: none
  - loss: default
  - augment: none
  - segmenter: none
  - selector: none
  - head: none
  - search: none
  - xai: default
  - logger: none
  - model: cnn3
  - pooling: none
  - data: synthetic
  - external: none
  - experiment: null
  - override hydra/job_logging: none

job: train
name: null  # what reports call the method; by default the model's name
usual_stages: {segmenter: none, selector: none, head: none, search: none}  # others join the name
seed: 0  # weights, batch order, augmentation and searches
split_seed: 0  # folds, augmented copies and shuffled labels
covariates: []  # columns of a manifest to adjust for beside age and sex, as in [MMSE,site]
prevalence: 0.1  # the share of people with the disease, for the report's predictive values
input_size: ${recipe.input_size}
batch_size: ${recipe.batch_size}
fold: null  # do this fold only; the job that does the last one finishes the run
results_dir: results
run_dir: null  # by default <results_dir>/<readable name>-<hash of settings and data>

# How a volume becomes slices. Places are shares of the head's size, about 160 mm for a brain.
slicing:
  _target_: adbench.data.volumes.slicing.Slicing
  plane: axial  # or coronal, or sagittal
  count: 32
  centre: 0  # of the slab, from the head's centre: upwards, forwards or to the right
  span: 0.4  # the slab's thickness
  voxel_mm: 1
  template: null  # a T1 with the skull removed, to register to instead of the built-in MNI152
  mask_brain: false  # blank everything outside the template's brain
  allow_partial: false  # take scans that are cut off, instead of refusing them
  scaling: own_range  # of 16-bit and float slices; bit_depth suits files that share one gain

# docs/performance.md says what auto chooses.
speed:
  folds_at_once: auto  # or a number
  cuda_graph: auto  # on a GPU. true also records a network of your own
  compile: auto  # with torch.compile, where a CUDA graph is used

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
  hydra_logging:  # other libraries' notices would break up the progress line
    root: {level: WARNING}
    loggers:
      hydra: {level: INFO}
      hydra_plugins: {level: INFO}
  callbacks:
    sweep: {_target_: adbench.cli.sweep.Sweep}
  run:
    dir: .
  sweep:
    dir: ${adbench.either:${run_dir},${results_dir}}/sweeps/${now:%Y-%m-%d_%H-%M-%S.%f}
    subdir: .
