_target_: lightning.pytorch.loggers.TensorBoardLogger
save_dir: null  # the run's logs folder
name: null  # the run, fold and stage
version: ""
default_hp_metric: false
