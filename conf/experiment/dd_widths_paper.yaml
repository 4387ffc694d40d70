# @package _global_
# The graph paper's full ranges, for a cluster.
defaults:
  - dd_widths_standard
  - _self_

n_seeds: 5

hydra:
  sweeper:
    params:
      model.gain: 0.01,0.1,1,3,5,10,30,50
      model.units: 5000,3000,2000,1000,500,300,200,160,140,130,125,120,115,110,100,90,75,50,25,10
