# `stillgraph run`: one configuration on all splits of one dataset.
defaults:
  - common
  - _self_
  - experiment: null
  - override hydra/sweeper: paced
