defaults: [general, _self_]
input_size: 64
