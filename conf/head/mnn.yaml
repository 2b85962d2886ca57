_target_: adbench.methods.heads.ShallowHead
num_classes: null
in_features: null
hidden: [25]
iterations: 1000
