defaults: [none, _self_]
horizontal_flip: true
rotation: 15
shear: 0.2
zoom: 0.2
shift: 0.1
