# @package _global_
# The graph paper's Fig. 1. At 61 units there is a feature for each training graph.
# Run it with -m.
defaults:
  - override /dataset: enzymes
  - override /model: ugcn

measures: [gram_condition]
resume: true

hydra:
  sweep:
    subdir: gain${model.gain}-units${model.units}
  sweeper:
    params:
      model.gain: 1,3,10
      # The widest goes first, so that the estimate of the time left is good from the start.
      model.units: 2000,1000,500,300,200,150,120,100,85,75,70,65,62,60,58,55,50,45,40,30,20,10
