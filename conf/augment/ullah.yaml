# The paper names no strengths, so these are Arafa's.
defaults: [none, _self_]
horizontal_flip: true
vertical_flip: true
rotation: 15
shear: 0.2
zoom: 0.2
