# GCN-RW, sigmoid(S^2 X W) with a random W, for nodes.
defaults:
  - /gcn_rw_schema@_here_
  - _self_

name: gcn_rw
units: 1024
hops: 2
input_scale: 1.0
direction: undirected

budgets:
  quick:
    n_trials: 8
    space: &ranges
      input_scale: tag(log, interval(0.01, 30.0))
      direction: choice(undirected, out)
  standard:
    n_trials: 6
    space:
      units: 512
      input_scale: choice(0.1, 1.0, 10.0)
      direction: choice(undirected, out)
    confirm: {best: 1, units: 2048}
    seeds: {none: 1}
  paper:
    n_trials: 100
    space:
      <<: *ranges
      units: choice(256, 512, 1024, 2048, 4096)
