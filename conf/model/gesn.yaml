# The graph echo state network, for nodes.
defaults:
  - /gesn_schema@_here_
  - _self_

name: gesn
reservoir: block  # stillgraph's own; the paper's are uniform, normal, orthogonal, symmetric, antisymmetric, ring
units: 1024
radius: 0.9  # in units of 1 / the graph's spectral radius
input_scale: 0.1
iterations: 30
direction: out  # for an edge v -> u, v reads from u; or in, or undirected
bias: 0.0

budgets:
  quick:
    n_trials: 24
    space:
      units: choice(1024, 2048)
      radius: tag(log, interval(0.1, 50.0))
      input_scale: tag(log, interval(0.001, 1.0))
    by_dataset:  # the largest graphs get narrower reservoirs
      actor: &narrow
        units: choice(512, 1024)
      pubmed: *narrow
      squirrel: *narrow
      digits_knn: *narrow
  paper:
    n_trials: 300
    space:
      reservoir: orthogonal
      units: choice(16, 32, 64, 128, 256, 512, 1024, 2048, 4096)
      radius: tag(log, interval(0.1, 50.0))
      input_scale: tag(log, interval(0.001, 1.0))
