# The control for a selector: 3,000 random masks.
_target_: adbench.stages.selection.Selector
threshold: 0.5
swarm:
  _target_: adbench.stages.swarms.RandomSearch
  population: 30
  iterations: 99
  low: 0
  high: 1
