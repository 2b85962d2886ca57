_target_: lightning.pytorch.loggers.WandbLogger
project: adbench
save_dir: null  # the run's logs folder
name: null  # the run, fold and stage
offline: false
