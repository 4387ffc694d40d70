# @package _global_
# The node paper's full ranges, for a cluster.
defaults:
  - squirrel_richness_standard
  - _self_

n_seeds: 10

hydra:
  sweeper:
    params:
      model.radius: 0.1,0.5,1,3,5,10,15,20,25,30,35,40,45,50
      model.units: 4096,2048,1024,512,256,128,64,32,16
