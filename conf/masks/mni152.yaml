_target_: adbench.data.sources.masks.mni152_masks
root: null  # the folder with the template and its tissue maps
every: 5  # slices
