# @package _global_
# The graph paper's Fig. 2. At 120 units there is a feature for each training graph.
# Run it with -m.
defaults:
  - override /dataset: dd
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
      model.units: 1000,500,300,200,160,140,130,125,120,115,110,100,90,75,50,25,10
