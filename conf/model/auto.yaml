# Kernel ridge on a weighted sum of untrained views, for nodes and for graphs. One trial is the
# whole search: in it, each split chooses its own weights.
defaults:
  - /auto_schema@_here_
  - _self_
  - override /readout@_global_.readout: auto

name: auto
task: ${dataset.task}
units: 1024  # of the views that are reservoirs or convolutions
without: ""  # for ablations: families of views, kernels, mixing or prior_shift, joined by +
search_rows: 1600  # the most training rows that choose the weights
landmarks: 10000  # with more training rows than this, the kernel is approximated

budgets:
  quick: &once
    n_trials: 1
    space: {}
  standard: *once
  paper:
    n_trials: 1
    space:
      units: 4096
      search_rows: 5000
