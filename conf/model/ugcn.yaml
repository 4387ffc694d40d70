# The untrained graph convolutional network, for graphs.
defaults:
  - /ugcn_schema@_here_
  - _self_

name: ugcn
units: 500
layers: 4
gain: 3.0
batch_nodes: 4096

budgets:
  quick:
    n_trials: 8
    space:
      units: 256
      gain: &papers choice(0.01, 0.1, 1.0, 3.0, 5.0, 10.0, 30.0, 50.0)
    confirm: {best: 1, units: 1024}
    max_work: 2.5e+10  # both widths are halved while nodes × units² is above this
  standard:
    n_trials: 5
    space:
      units: 256
      gain: choice(0.1, 1.0, 3.0, 5.0, 10.0)
    confirm: {best: 2, units: 2000}
    max_work: 4.0e+11
  paper:
    n_trials: 100
    space:
      units: tag(log, int(interval(10, 10000)))
      gain: *papers
