# The dynamic graph echo state network, for forecasts.
defaults:
  - /dyngesn_schema@_here_
  - _self_

name: dyngesn
units: 128
radius: 0.9  # in units of 1 / the geometric mean of the snapshots' spectral norms
leak: 0.9  # the share of a state that each step replaces
input_scale: 0.1
lasting: false  # whether an edge with a time stays, or each time lists all of its edges

budgets:
  quick:
    n_trials: 12
    space:
      units: choice(32, 64)
      radius: choice(0.1, 0.5, 0.9)
      leak: choice(0.3, 0.6, 0.9)
      input_scale: choice(0.03, 0.1, 0.3)
  standard:
    n_trials: 54
    space:
      units: choice(64, 256)
      radius: choice(0.1, 0.5, 0.9)
      leak: choice(0.3, 0.6, 0.9)
      input_scale: choice(0.03, 0.1, 0.3)
  paper:
    n_trials: 200
    space:
      units: choice(16, 32, 64, 128, 256, 512)
      radius: interval(0.1, 1.5)
      leak: interval(0.05, 1.0)
      input_scale: tag(log, interval(0.01, 1.0))
