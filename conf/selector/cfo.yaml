# Catch Fish, with 3,000 evaluations.
_target_: adbench.stages.selection.Selector
threshold: 0.5
swarm:
  _target_: adbench.stages.swarms.CatchFish
  population: 30
  iterations: 99
  low: 0
  high: 1
