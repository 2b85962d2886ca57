_target_: adbench.data.sources.kaggle.read_kaggle
root: null  # a folder or zip; null downloads the set through kagglehub
skip: []  # what to leave out instead of stopping: unreadable, unlabelled, missing, unidentified
