# The multi-resolution reservoir (MRGNN), with a ridge readout in place of its trained network.
defaults:
  - /mrgnn_schema@_here_
  - _self_

name: mrgnn
units: 256
hops: 4
operator: adjacency

budgets:
  quick:
    n_trials: 6
    space: &ranges
      units: 64
      hops: choice(2, 4, 6)
      operator: choice(adjacency, laplacian)
  standard:
    n_trials: 4
    space:
      <<: *ranges
      hops: choice(2, 4)
    confirm: {best: 1, units: 256}
    seeds: {none: 1}
  paper:
    n_trials: 40
    space:
      <<: *ranges
      units: choice(64, 128, 256, 512, 1024)
