# The graph echo state network for graphs: one reservoir, run to its fixed point and pooled.
defaults:
  - /pooled_gesn_schema@_here_
  - _self_

name: pooled_gesn
reservoir: block
units: 256
layers: 1
radius: 0.9  # below 1, in units of 1 / the largest of the graphs' spectral radii
input_scale: 1.0
pooling: sum+mean+max

budgets:
  quick:
    n_trials: 8
    space:
      units: 128
      radius: interval(0.3, 0.99)
      input_scale: tag(log, interval(0.01, 3.0))
  standard:
    n_trials: 4
    space:
      units: 64
      radius: choice(0.5, 0.9)
      input_scale: choice(0.1, 1.0)
    confirm: {best: 1, units: 256}
    seeds: {block: 1, ring: 1}
  paper:
    n_trials: 100
    space:
      units: choice(64, 128, 256, 512, 1024, 2048)
      radius: interval(0.1, 0.99)
      input_scale: tag(log, interval(0.01, 3.0))
