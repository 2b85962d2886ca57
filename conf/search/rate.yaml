# The learning rate alone.
trials: 15
epochs: ${trainer.max_epochs}  # of each trial
space:
  rate: {key: optimizer.lr, low: 1.0e-4, high: 0.3, log: true}
