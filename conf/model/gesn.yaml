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
    n_trials: 36
    blind_trials: 16
    space:  # the paper's ranges in steps, so that splits often choose the same embedding
      units: 512
      radius: choice(0.1, 0.2, 0.5, 0.9, 2.0, 5.0, 10.0, 20.0, 50.0)
      input_scale: choice(0.001, 0.003, 0.01, 0.03, 0.1, 0.3, 1.0)
    confirm: {best: 2, units: 4096}
    max_work: 1.0e+11  # both widths are halved while nodes × units² is above this
  standard:
    n_trials: 18
    space:
      units: 512
      radius: choice(0.1, 0.9, 3.0, 8.0, 20.0, 50.0)
      input_scale: choice(0.003, 0.1, 1.0)
    confirm: {best: 2, units: 4096}
    max_work: 1.0e+11
    seeds: {uniform: 1, normal: 1, orthogonal: 1, symmetric: 1, antisymmetric: 1}
  paper:
    n_trials: 300
    space:
      reservoir: orthogonal
      units: choice(16, 32, 64, 128, 256, 512, 1024, 2048, 4096)
      radius: tag(log, interval(0.1, 50.0))
      input_scale: tag(log, interval(0.001, 1.0))
