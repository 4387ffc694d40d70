# The graph-agnostic baseline, tanh(W_in x), for nodes. It ignores the edges.
defaults:
  - /gesn_schema@_here_
  - _self_

name: baseline
reservoir: none
units: 1024
input_scale: 0.1

budgets:
  quick:
    n_trials: 6
    space:
      input_scale: tag(log, interval(0.001, 1.0))
    by_dataset:  # the paper's datasets: narrow models, of which the best runs again wide
      actor: &around_standard
        units: 256
        input_scale: tag(log, interval(0.03, 3.0))
        bias: 1.0
      wisconsin: *around_standard
      squirrel: *around_standard
      chameleon: *around_standard
      cora: *around_standard
      citeseer: *around_standard
      pubmed: *around_standard
    confirm_by_dataset:
      actor: &large {best: 1, units: 1024}
      squirrel: *large
      pubmed: *large
      chameleon: &small {best: 1, units: 2048}
      cora: *small
      citeseer: *small
      wisconsin: {best: 1, units: 4096}
  standard:
    n_trials: 4
    space:
      units: 4096
      input_scale: choice(0.1, 1.0)
      bias: choice(0.0, 1.0)
    by_dataset:
      actor: &narrow
        units: 2048
      pubmed: *narrow
  paper:
    n_trials: 100
    space:
      units: choice(16, 32, 64, 128, 256, 512, 1024, 2048, 4096)
      input_scale: tag(log, interval(0.001, 1.0))
