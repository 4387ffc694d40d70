# Stacked reservoirs for graphs (FDGNN), each run to its fixed point and fed to the next.
defaults:
  - pooled_gesn
  - _self_

name: fdgnn
layers: 3

budgets:
  paper:
    space:
      layers: choice(2, 3, 4, 5)
      layer_scale: tag(log, interval(0.1, 3.0))
