# What `make papers` runs: the main pipeline's stages, for both papers. conf/ says how.
budget: standard # or paper: the papers' full ranges, for a cluster
protocol: strict # or shared, under which a split's test labels help to choose its model
seed: 0
overrides: "" # further Hydra overrides for every study

node_datasets: &nodes
  [actor, wisconsin, squirrel, chameleon, cora, citeseer, pubmed, squirrel_filtered, chameleon_filtered]
designs: [uniform, normal, orthogonal, symmetric, antisymmetric, ring, block]
graph_datasets: &graphs [enzymes, dd, nci1]
# Files in conf/experiment/, less the budget at the end of their names.
sweeps: [squirrel_richness, enzymes_widths, dd_widths, nci1_widths]

splits: default
metric: default
node: {datasets: *nodes, models: [baseline]}
graph: {datasets: *graphs, models: [ugcn]}
series: {datasets: [], models: []}
design_sweeps: []
poolings: []
pooling_sweeps: []
names: {}
own_files: ""
program: ../stillgraph
