_target_: adbench.data.sources.masks.phantom_masks
subjects: 20
slices: 4
seed: 0
