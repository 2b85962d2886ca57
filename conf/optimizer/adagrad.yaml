_target_: torch.optim.Adagrad
_partial_: true
lr: ${recipe.lr}
initial_accumulator_value: 0.1  # as in Keras, which the papers used
