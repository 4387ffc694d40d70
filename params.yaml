# What `dvc repro` runs: every model on every dataset of its task. conf/ says how.
budget: quick # or paper: the papers' full ranges, for a cluster
protocol: shared # or strict: nothing chosen for a split depends on its test labels
splits: default # each dataset's own; or published, stratified or random
metric: default # each dataset's own; or one such as roc_auc
seed: 0
overrides: "" # further Hydra overrides for every search, such as hydra.sweeper.n_trials=10

node:
  datasets: [actor, wisconsin, squirrel, chameleon, cora, citeseer, pubmed]
  models: [gesn, baseline]
graph:
  datasets: [enzymes, dd, nci1]
  models: [ugcn]

# Point this at the folder of your own datasets' files, so that editing them reruns their stages.
own_files: conf/dataset/files.yaml
root: . # the repository, as seen from this file
