_target_: adbench.data.sources.folder.read_folder
root: null
subject_pattern: null  # a regular expression that finds the subject in a name or path
one_image_each: false  # true declares that nobody has more than one file
slicing: ${slicing}
skip: []  # what to leave out instead of stopping: unreadable, unlabelled, missing, unidentified
