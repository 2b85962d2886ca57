_target_: torch.optim.Adam
_partial_: true
lr: ${recipe.lr}
weight_decay: 0
fused: true
