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
      units: 256
      input_scale: choice(0.01, 0.1, 1.0)
      bias: choice(0.0, 1.0)
    confirm: {best: 1, units: 2048}
    max_work: 2.5e+10  # both widths are halved while nodes × units² is above this
  standard:
    n_trials: 4
    space:
      units: 4096
      input_scale: choice(0.1, 1.0)
      bias: choice(0.0, 1.0)
    max_work: 1.0e+11
  paper:
    n_trials: 100
    space:
      units: choice(16, 32, 64, 128, 256, 512, 1024, 2048, 4096)
      input_scale: tag(log, interval(0.001, 1.0))
