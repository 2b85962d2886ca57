# @package _global_
# MGTO-CapsNet: docs/papers/mgto.md
defaults:
  - override /recipe: mgto
  - override /segmenter: fuzzy_superpixels
  - override /selector: mgto
  - override /head: capsnet

model:
  _target_: adbench.stages.extractors.FixedFeatures
  segmenter: ${segmenter}
  extractors:  # null leaves one out
    pltp:
      _target_: adbench.stages.extractors.PLTP
      threshold: 5
      grid: 2
    resnet50:
      _target_: adbench.stages.extractors.ImageNetFeatures
      name: resnet50.a1_in1k
    vgg16:
      _target_: adbench.stages.extractors.ImageNetFeatures
      name: vgg16.tv_in1k

usual_stages: {segmenter: fuzzy_superpixels, selector: mgto, head: capsnet}
