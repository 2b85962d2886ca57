job: segment
segmenters:
  watershed:
    _target_: adbench.stages.segmenters.Watershed
    dark: 0.2
    bright: 0.6
  region_growing:
    _target_: adbench.stages.segmenters.RegionGrowing
    tolerance: 0.4
  adaptive:
    _target_: adbench.stages.segmenters.AdaptiveThreshold
    window: 35
  superpixels:
    _target_: adbench.stages.segmenters.Superpixels
    fuzzy: false
    superpixels: 400
    compactness: 0.1
    clusters: 3
    iterations: 50
  otsu:
    _target_: adbench.stages.segmenters.Otsu
  fuzzy_superpixels:
    _target_: adbench.stages.segmenters.Superpixels
    fuzzy: true
    superpixels: 400
    compactness: 0.1
    clusters: 3
    iterations: 50
masks:
  _target_: adbench.data.sources.masks.phantom_masks
  subjects: 20
  slices: 4
  seed: 0
