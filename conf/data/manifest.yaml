_target_: adbench.data.sources.manifest.read_manifest
root: null  # a CSV, TSV or xlsx file with path, label and subject
subject_pattern: null  # a regular expression that finds the subject in a name or path
one_image_each: false  # true declares that nobody has more than one file
date_order: null  # month_first or day_first, for a column whose dates do not show it
slicing: ${slicing}
skip: []  # what to leave out instead of stopping: unreadable, unlabelled, missing, unidentified
