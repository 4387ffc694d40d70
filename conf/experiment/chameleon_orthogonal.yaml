# @package _global_
# A large radius on a heterophilic graph, where the reservoir gains most over the baseline.
defaults:
  - override /dataset: chameleon
  - override /model: gesn

model:
  reservoir: orthogonal
  units: 1024
  radius: 50
  input_scale: 0.01
