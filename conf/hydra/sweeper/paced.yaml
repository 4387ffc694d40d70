# Hydra's basic sweeper, which also prints a multirun's size, progress and time left.
defaults:
  - basic
  - _self_

_target_: stillgraph.experiments.launching.multirun.PacedSweeper
