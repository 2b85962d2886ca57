# @package _global_
# Rauf et al.'s whole method: docs/papers/rauf.md
defaults:
  - denseinceps115
  - _self_
  - override /selector: cfo
  - override /head: swnn

usual_stages: {selector: cfo, head: swnn}
