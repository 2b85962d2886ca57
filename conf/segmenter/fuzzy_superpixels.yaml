_target_: adbench.stages.segmenters.Superpixels
fuzzy: true
superpixels: 400
compactness: 0.1
clusters: 3
iterations: 50
