# A trained GraphSAGE (Hamilton et al. 2017). It has the keys and budgets of gcn.yaml.
defaults: [gcn, _self_]

name: sage
encoder: sage
