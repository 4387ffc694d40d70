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
    # On the paper's datasets, narrow models search around the settings that `standard` selects on
    # validation, and the best of them runs again wide.
    by_dataset:
      actor:
        units: 256
        radius: tag(log, interval(0.03, 0.5))
        input_scale: tag(log, interval(0.003, 0.3))
      wisconsin:  # small enough to search wide
        units: 4096
        radius: tag(log, interval(0.3, 2.0))
        input_scale: tag(log, interval(0.03, 0.5))
      squirrel: &chaotic
        units: 256
        radius: tag(log, interval(30.0, 70.0))
        input_scale: tag(log, interval(0.0005, 0.005))
      chameleon: *chaotic
      cora:  # narrower models prefer too large a radius, here and on Citeseer
        units: 1024
        radius: tag(log, interval(3.0, 20.0))
        input_scale: tag(log, interval(0.03, 0.3))
      citeseer:
        units: 1024
        radius: tag(log, interval(1.5, 10.0))
        input_scale: tag(log, interval(0.03, 0.3))
      pubmed:
        units: 128
        radius: tag(log, interval(3.0, 20.0))
        input_scale: tag(log, interval(0.3, 3.0))
      digits_knn:
        units: choice(512, 1024)
    confirm_by_dataset:
      actor: {best: 1, units: 1024}
      squirrel: &widest {best: 1, units: 4096}
      chameleon: *widest
      cora: *widest
      citeseer: *widest
      pubmed: {best: 1, units: 2048}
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
