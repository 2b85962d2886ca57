# Optuna's Bayesian search, inside each fold's training side. null leaves a range out.
trials: 100
epochs: ${trainer.max_epochs}  # of each trial
space:
  rate: {key: optimizer.lr, low: 1.0e-5, high: 0.1, log: true}
  momentum: {key: optimizer.momentum, low: 0.5, high: 0.98}
  batch: {key: batch_size, low: 16, high: 128, log: true}
