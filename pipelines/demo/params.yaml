# The demo: the main pipeline's stages on scikit-learn's digits, which need no download.
budget: quick
protocol: strict
splits: stratified
metric: default
seed: 0
overrides: hydra.sweeper.n_trials=6

node:
  datasets: [digits_knn]
  models: [gesn]
graph:
  datasets: [digits_pixels]
  models: [ugcn]
series:
  datasets: []
  models: [auto, dyngesn]

designs: []
design_sweeps: []
poolings: []
pooling_sweeps: []
sweeps: []
names: {}

own_files: ""
program: ../stillgraph
