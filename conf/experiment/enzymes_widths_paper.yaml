# @package _global_
# The graph paper's full ranges, for a cluster.
defaults:
  - enzymes_widths_standard
  - _self_

n_seeds: 5

hydra:
  sweeper:
    params:
      model.gain: 0.01,0.1,1,3,5,10,30,50
      model.units: 10000,5000,3000,2000,1000,500,300,200,150,120,100,85,75,70,65,62,60,58,55,50,45,40,30,20,10
