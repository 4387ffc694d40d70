# A trained graph attention network (Veličković et al. 2018). It has the keys and budgets of gcn.yaml.
defaults: [gcn, _self_]

name: gat
encoder: gat
