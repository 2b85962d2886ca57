# Flips and rotations. The paper gives no angle, so this is Arafa's.
defaults: [none, _self_]
horizontal_flip: true
vertical_flip: true
rotation: 15
