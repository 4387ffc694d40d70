# What `dvc repro` runs. conf/ says how.
budget: quick # or standard; or paper, for a cluster
protocol: strict # or shared, under which a split's test labels help to choose its model
splits: default # each dataset's own; or published, stratified or random
metric: default # each dataset's own; or one such as roc_auc
seed: 0
# Hydra overrides for every study. These make a first look short: set "" for a paper's numbers.
overrides: hydra.sweeper.n_trials=6 model.units=64 dataset.n_splits=3 n_seeds=1

node:
  # The digits need no download. The node paper has these:
  # [actor, wisconsin, squirrel, chameleon, cora, citeseer, pubmed]
  datasets: [digits_knn]
  models: [baseline, gcn]
# GESN's reservoirs, each on every node dataset. Add your own, such as ideas.pairs.
# The node paper has [uniform, normal, orthogonal, symmetric, antisymmetric, ring].
designs: [orthogonal, ring]
design_sweeps: [richness] # files in conf/experiment/, run for each node dataset and design

graph:
  datasets: [digits_pixels] # the graph paper has [enzymes, dd, nci1]
  models: []
# U-GCN's poolings, each on every graph dataset. Add your own, such as ideas.pool.
poolings: [max+ppv]
pooling_sweeps: [widths] # files in conf/experiment/, run for each graph dataset and pooling

series:
  datasets: []
  models: [auto, dyngesn]

# Sweeps that name their own dataset and model, such as squirrel_richness. Each is the file
# conf/experiment/NAME_BUDGET.yaml.
sweeps: []

names: {} # what the tables and figures print, as in {ideas.pairs: Pairs, digits_knn: Digits}

own_files: "" # a file or a folder that your own code reads, so that editing it reruns its studies
program: stillgraph # what the stages run
