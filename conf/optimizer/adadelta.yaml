_target_: torch.optim.Adadelta
_partial_: true
lr: ${recipe.lr}
rho: 0.95  # as in Keras, which the papers used
