# @package _global_
# The curve of double descent over width, as in the graph paper's Figure 1. Its peak lies where
# there is a feature for each training graph, so add widths near there for a finer curve.
measures: [gram_condition]

hydra:
  sweep:
    subdir: gain${model.gain}-units${model.units}
  sweeper:
    params:
      model.gain: 3
      model.units: 512,256,180,135,100,64,32,16,8
