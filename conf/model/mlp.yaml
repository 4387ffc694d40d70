# A trained multilayer perceptron, which ignores the edges. It has the keys and budgets of gcn.yaml.
defaults: [gcn, _self_]

name: mlp
encoder: mlp
