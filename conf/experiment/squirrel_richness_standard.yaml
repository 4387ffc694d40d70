# @package _global_
# The node paper's Fig. 3: accuracy and richness over radius and units.
# Run it with -m.
defaults:
  - override /dataset: squirrel
  - override /model: gesn

model:
  reservoir: orthogonal
  input_scale: 0.003
measures: [renyi_entropy, uncoupled_features]
resume: true

hydra:
  sweep:
    subdir: radius${model.radius}-units${model.units}
  sweeper:
    params:
      model.radius: 0.1,1,3,10,20,35,50
      model.units: 4096,1024,256,64,16
