_target_: adbench.data.sources.masks.folder_masks
root: null  # a folder or zip with images/ and masks/
