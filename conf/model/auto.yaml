# Kernel ridge on a weighted sum of untrained views, blended for nodes with boosted trees and label
# propagation. One trial is the whole search: in it, each split chooses its own weights and blend.
defaults:
  - /auto_schema@_here_
  - _self_
  - override /readout@_global_.readout: auto

name: auto
task: ${dataset.task}
units: 1024  # of the views that are reservoirs or convolutions
without: ""  # for ablations: families of views, or parts such as trees or kernels, joined by +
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
