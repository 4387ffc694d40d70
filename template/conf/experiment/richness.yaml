# @package _global_
# The heat map of accuracy and richness over radius and units, as in the node paper's Figure 3.
model:
  input_scale: 0.1
measures: [renyi_entropy, uncoupled_features]

hydra:
  sweep:
    subdir: radius${model.radius}-units${model.units}
  sweeper:
    params:
      model.radius: 0.5,5,50
      model.units: 256,64,16
