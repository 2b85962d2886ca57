defaults: [arafa, _self_]
epochs: 512
batch_size: 64
split: {test: 0.4}
demo: {epochs: 4}
