_target_: adbench.GFSGD
_partial_: true
lr: ${recipe.lr}
alpha: 1.5
eps: 1.0e-8
restart: true  # false is the paper's formula to the letter; docs/papers/khan.md says why it is not used
