# What `make problems` runs: the main pipeline's stages on eight datasets that the papers do not use.
budget: quick
protocol: strict
splits: default
metric: default
seed: 0
overrides: n_seeds=1

node:
  datasets: [minesweeper, counties]
  models: [auto, gesn]
graph:
  datasets: [proteins, imdb_binary, esol, tox21]
  models: [auto, ugcn]
series:
  datasets: [chickenpox, los_loop]
  models: [auto, dyngesn]

designs: []
design_sweeps: []
poolings: []
pooling_sweeps: []
sweeps: []
names: {}

own_files: ""
program: ../stillgraph
