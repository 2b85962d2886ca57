_target_: lightning.pytorch.loggers.MLFlowLogger
experiment_name: adbench
run_name: null  # the run, fold and stage
tracking_uri: sqlite:///mlflow.db
