# What `dvc repro` runs: every model on every dataset of its task. conf/ says how.
budget: quick # or paper: the papers' full ranges, for a cluster
protocol: strict # or shared, under which a split's test labels help to choose its model
splits: default # each dataset's own; or published, stratified or random
metric: default # each dataset's own; or one such as roc_auc
seed: 0
overrides: "" # further Hydra overrides for every search, such as hydra.sweeper.n_trials=10

node:
  datasets:
    [actor, wisconsin, squirrel, squirrel_filtered, chameleon, chameleon_filtered, cora, citeseer, pubmed]
  models: [gesn, baseline]
graph:
  datasets: [enzymes, dd, nci1]
  models: [ugcn]
series:
  datasets: []
  models: [auto, dyngesn]

# docs/pipeline/your-paper.md describes these.
designs: []
design_sweeps: []
poolings: []
pooling_sweeps: []
sweeps: []
names: {}

# A file or a folder that your own models read, so that editing it reruns their studies.
own_files: ""
program: pipelines/stillgraph # what the stages run: this clone's src/ and conf/
