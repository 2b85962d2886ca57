defaults: [none, _self_]
horizontal_flip: true
vertical_flip: true
