# A model of your own, made from a packaged one. To run it, add short_gesn to node.models.
defaults: [gesn, _self_]
name: short_gesn
iterations: 5
