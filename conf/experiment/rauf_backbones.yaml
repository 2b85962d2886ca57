# @package _global_
# Rauf et al., Figures 9 and 10: other backbones, with and without selection.
defaults:
  - override /recipe: rauf
  - override /optimizer: sgd
  - override /augment: rauf
  - override /head: swnn

recipe:
  demo: {input_size: 80}  # the least that InceptionV3 takes

hydra:
  mode: MULTIRUN
  sweeper:
    params:
      model: denseinceps115,alexnet,googlenet,resnet50,inception_v3
      selector: none,cfo
