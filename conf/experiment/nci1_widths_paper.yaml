# @package _global_
# The graph paper's full ranges, for a cluster.
defaults:
  - nci1_widths_standard
  - _self_

dataset:
  n_splits: 10
n_seeds: 5

hydra:
  sweeper:
    params:
      model.gain: 0.01,0.1,1,3,5,10,30,50
      model.units: 10000,5000,3000,2000,1000,700,550,480,445,425,410,390,360,300,200,100,50,25,10
