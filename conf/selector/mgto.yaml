# Quasi-reflection never crosses the middle, so with a threshold of 0.5 it would change no mask.
_target_: adbench.stages.selection.Selector
threshold: 0.4
swarm:
  _target_: adbench.stages.swarms.GorillaTroops
  population: 200
  iterations: 100
  low: 0.2
  high: 0.8
  quasi_reflection: true
