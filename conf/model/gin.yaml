# A trained graph isomorphism network (Xu et al. 2019). Its ranges suit graph datasets.
defaults:
  - /gin_schema@_here_
  - _self_
  - override /readout@_global_.readout: none

name: gin
units: 32
layers: 3
dropout: 0.5
norm: batch  # or layer, or none
residual: false
learning_rate: 0.005
weight_decay: 1.0e-4
epochs: 150
patience: 20
pooling: sum  # or mean, or max

budgets:
  quick:
    n_trials: 8
    space:
      layers: choice(2, 4)
      dropout: choice(0.0, 0.5)
      residual: choice(false, true)
  standard: &wide
    n_trials: 40
    space:
      units: choice(32, 64, 128)
      layers: int(interval(2, 5))
      dropout: choice(0.0, 0.2, 0.5)
      norm: choice(layer, batch)
      residual: choice(false, true)
      pooling: choice(sum, mean)
      batch_size: choice(32, 128)
      learning_rate: tag(log, interval(0.0005, 0.02))
      weight_decay: tag(log, interval(1e-6, 0.01))
      epochs: 500
      patience: 50
  paper: {<<: *wide, n_trials: 200}
