defaults: [fuzzy_superpixels, _self_]
fuzzy: false
