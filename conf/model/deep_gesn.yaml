# Stacked reservoirs, each fed by the one below, for nodes.
defaults:
  - /gesn_schema@_here_
  - _self_

name: deep_gesn
reservoir: block
units: 512
layers: 2
layer_scale: 1.0

budgets:
  quick:
    n_trials: 16
    space: &ranges
      radius: tag(log, interval(0.1, 50.0))
      input_scale: tag(log, interval(0.001, 1.0))
      layer_scale: tag(log, interval(0.01, 2.0))
  standard:
    n_trials: 8
    space:
      units: 256
      radius: choice(0.9, 3.0, 8.0, 50.0)
      input_scale: choice(0.01, 0.3)
    confirm: {best: 1, units: 1024}
    seeds: {block: 1}
  paper:
    n_trials: 200
    space:
      <<: *ranges
      units: choice(256, 512, 1024, 2048)
      layers: choice(2, 3, 4)
