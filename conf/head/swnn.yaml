_target_: adbench.methods.heads.ShallowHead
num_classes: null
in_features: null
hidden: [100]
iterations: 1000
