# @package _global_
# MGTO-CapsNet, Table 1, against masks=phantom, mni152 or folder.
defaults:
  - /masks: phantom
  - /segmenter@segmenters.watershed: watershed
  - /segmenter@segmenters.region_growing: region_growing
  - /segmenter@segmenters.adaptive: adaptive
  - /segmenter@segmenters.superpixels: superpixels
  - /segmenter@segmenters.otsu: otsu
  - /segmenter@segmenters.fuzzy_superpixels: fuzzy_superpixels

job: segment
