_target_: adbench.methods.heads.ShallowHead
num_classes: null
in_features: null
hidden: [10, 10, 10]
iterations: 1000
