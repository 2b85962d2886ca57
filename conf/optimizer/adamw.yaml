_target_: torch.optim.AdamW
_partial_: true
lr: ${recipe.lr}
weight_decay: 0.01
fused: true
