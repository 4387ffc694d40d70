# The untrained graph convolutional network, for graphs.
defaults:
  - /ugcn_schema@_here_
  - _self_
  - override /readout@_global_.readout: graph

name: ugcn
units: 500
layers: 4
gain: 3.0
batch_nodes: 4096

budgets:
  quick:
    n_trials: 12
    space:
      units: choice(128, 256)
      gain: tag(log, interval(0.5, 10.0))
    by_dataset:  # on the paper's datasets, the best narrow model runs again wide
      enzymes:
        units: 256
        gain: &gains tag(log, interval(0.05, 50.0))
      dd: &narrow
        units: 64
        gain: *gains
      nci1: *narrow
      tox21:  # each of its twelve labels has other gaps, and so a readout of its own
        units: 128
    confirm_by_dataset:
      enzymes: {best: 1, units: 1024}
      dd: {best: 1, units: 256}
      nci1: {best: 1, units: 256}
  standard:
    n_trials: 5
    space:
      units: 128
      gain: choice(0.1, 1.0, 3.0, 5.0, 10.0)
    confirm: {best: 1, units: 1000}
    confirm_by_dataset:
      enzymes: {best: 2, units: 2000}
  paper:
    n_trials: 100
    space:
      units: tag(log, int(interval(10, 10000)))
      gain: choice(0.01, 0.1, 1, 3, 5, 10, 30, 50)
    by_dataset:
      dd:
        units: tag(log, int(interval(10, 5000)))
