defaults: [mgto, _self_]
swarm:
  quasi_reflection: false
