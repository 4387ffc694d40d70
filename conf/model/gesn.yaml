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
  standard:
    n_trials: 18
    space:
      units: 512
      radius: choice(0.1, 0.9, 3.0, 8.0, 20.0, 50.0)
      input_scale: choice(0.003, 0.1, 1.0)
    by_dataset:
      actor: &narrowest
        units: 256
      pubmed: *narrowest
      squirrel: *narrowest
    confirm: {best: 2, units: 4096}
    confirm_by_dataset:
      actor: {units: 1024}
      pubmed: {best: 1, units: 2048}
      chameleon_filtered: {units: 2048}
      squirrel_filtered: {units: 2048}
    seeds: {uniform: 1, normal: 1, orthogonal: 1, symmetric: 1, antisymmetric: 1}
  paper:
    n_trials: 300
    space:
      reservoir: orthogonal
      units: choice(16, 32, 64, 128, 256, 512, 1024, 2048, 4096)
      radius: tag(log, interval(0.1, 50.0))
      input_scale: tag(log, interval(0.001, 1.0))
