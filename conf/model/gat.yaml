# A trained graph convolutional network (Kipf and Welling 2017), for nodes and for graphs.
defaults:
  - /gat_schema@_here_
  - _self_
  - override /readout@_global_.readout: none

name: gat

budgets:
  quick:
    n_trials: 12
    space:
      layers: choice(2, 3, 5)
      dropout: choice(0.2, 0.5, 0.7)
      norm: choice(none, batch)
      residual: choice(false, true)
      weight_decay: tag(log, interval(1e-4, 0.01))
  standard: &wide
    n_trials: 40
    space:
      units: choice(64, 128, 256)
      layers: int(interval(1, 8))
      dropout: choice(0.0, 0.2, 0.5, 0.7)
      norm: choice(none, layer, batch)
      residual: choice(false, true)
      learning_rate: tag(log, interval(0.001, 0.02))
      weight_decay: tag(log, interval(1e-5, 0.01))
      patience: 100
      epochs: 500
  paper: *wide
