_target_: adbench.data.sources.bids.read_bids
root: null
table: null  # a TSV of labels, or the BIDS folder for CAPS
label_column: null  # by default diagnosis, else group
horizon_months: 36  # for task=smci_vs_pmci
slicing: ${slicing}
skip: []  # what to leave out instead of stopping: unreadable, unlabelled, missing, unidentified
