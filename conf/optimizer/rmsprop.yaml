_target_: torch.optim.RMSprop
_partial_: true
lr: ${recipe.lr}
alpha: 0.9  # the decay of Keras, which the papers used
momentum: 0
