# Label propagation, for nodes. It ignores the features.
defaults:
  - /label_propagation_schema@_here_
  - _self_
  - override /readout@_global_.readout: none

name: label_propagation
alpha: 0.9  # the share of a node's score that comes from its neighbours
iterations: 50

budgets:
  quick:
    n_trials: 6
    space:
      alpha: choice(0.1, 0.5, 0.7, 0.9, 0.95, 0.99)
  standard: &directed
    n_trials: 18
    space:
      alpha: choice(0.1, 0.5, 0.7, 0.9, 0.95, 0.99)
      direction: choice(undirected, out, in)
  paper: *directed
