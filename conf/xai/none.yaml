defaults: [default, _self_]
methods: []
