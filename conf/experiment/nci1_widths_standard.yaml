# @package _global_
# The graph paper's Fig. 3. At 416 units there is a feature for each training graph.
# Run it with -m.
defaults:
  - override /dataset: nci1
  - override /model: ugcn

dataset:
  n_splits: 5  # each fold takes seconds at every width
measures: [gram_condition]
resume: true

hydra:
  sweep:
    subdir: gain${model.gain}-units${model.units}
  sweeper:
    params:
      model.gain: 1,3,10
      # The widest goes first, so that the estimate of the time left is good from the start.
      model.units: 2000,1000,700,550,480,445,425,410,390,360,300,200,100,50,25,10
