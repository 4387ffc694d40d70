# Means over a node's neighbourhoods and a random layer on them, for very large graphs.
defaults:
  - /hop_means_schema@_here_
  - _self_
  - override /readout@_global_.readout: streamed

name: hop_means
units: 256  # of the random layer; 0 leaves it out
hops: 3
directed: false  # also take one mean along the edges and one against them

budgets:
  quick:
    n_trials: 4
    space:
      units: choice(0, 1024)
      directed: choice(false, true)
  standard: &wide
    n_trials: 24
    space:
      units: choice(0, 256, 2048)
      hops: choice(1, 2, 3, 4)
      directed: choice(false, true)
  paper: *wide
