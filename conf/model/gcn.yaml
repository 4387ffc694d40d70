# A trained graph convolutional network (Kipf and Welling 2017), for nodes and for graphs.
defaults:
  - /gcn_schema@_here_
  - _self_
  - override /readout@_global_.readout: none

name: gcn
units: 64
layers: 2
dropout: 0.5
input_dropout: 0.0
norm: none  # or layer, or batch
residual: false
learning_rate: 0.01
weight_decay: 5.0e-4
epochs: 300
patience: 40

budgets:
  quick:
    n_trials: 30
    blind_trials: 10  # the others train on one split each
    space:
      layers: choice(2, 4)
      dropout: choice(0.2, 0.5, 0.7)
      input_dropout: choice(0.0, 0.7)
      norm: choice(none, batch)
      residual: choice(false, true)
      weight_decay: tag(log, interval(1e-4, 0.02))
  standard:
    n_trials: 80
    blind_trials: 30
    space:
      units: choice(64, 128, 256)
      layers: int(interval(1, 10))
      dropout: choice(0.0, 0.2, 0.5, 0.7)
      input_dropout: choice(0.0, 0.5, 0.8)
      norm: choice(none, layer, batch)
      residual: choice(false, true)
      learning_rate: tag(log, interval(0.001, 0.02))
      weight_decay: tag(log, interval(1e-6, 0.03))
      epochs: 500
      patience: 100
  paper:
    n_trials: 200
    space:
      units: choice(64, 128, 256, 512)
      layers: int(interval(1, 15))
      dropout: choice(0.0, 0.2, 0.3, 0.5, 0.7)
      input_dropout: choice(0.0, 0.2, 0.5, 0.8)
      norm: choice(none, layer, batch)
      residual: choice(false, true)
      learning_rate: tag(log, interval(0.0005, 0.02))
      weight_decay: tag(log, interval(1e-6, 0.03))
      epochs: 2000
      patience: 200
