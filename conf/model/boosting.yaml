# Gradient-boosted trees, for nodes and for graphs. They ignore the edges.
defaults:
  - /boosting_schema@_here_
  - _self_
  - override /readout@_global_.readout: none

name: boosting
learning_rate: 0.1
rounds: 300  # at most
leaves: 31
leaf_rows: 20

budgets:
  quick:
    n_trials: 4
    space:
      leaves: choice(8, 31)
      leaf_rows: choice(5, 20)
  standard: &wide
    n_trials: 30
    space:
      learning_rate: tag(log, interval(0.02, 0.3))
      leaves: choice(4, 8, 16, 31, 63)
      leaf_rows: choice(2, 5, 10, 20, 50)
      l2: choice(0.0, 1.0, 10.0)
  paper: {<<: *wide, n_trials: 200}
