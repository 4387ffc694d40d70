# The keys that `run` and `search` have in common.
defaults:
  - schema
  - _self_
  - dataset: cora
  - readout: by_task
  - model: gesn

metric: default  # what chooses and scores a model: the dataset's own, or one such as roc_auc
positive: null  # of two classes, the one that is sought; by default 1, true or yes, or else the rarer
seed: 0  # of the random weights
n_seeds: 1  # the test score averages over seed, seed + 1, ...
measures: []  # of the fitted model; those of conf/search.yaml, and smoothing_profile
resume: false  # skip a job whose folder already holds the result of the same code, config and data
device: cpu  # where the encoder runs: cpu, cuda or auto
threads: null  # shared between parallel jobs; null is one a core
data_dir: data
own_files: null  # a file or folder that your own model reads; its content counts as part of its code
mlflow_experiment: stillgraph

hydra:
  run:
    dir: outputs/${now:%Y-%m-%d_%H-%M-%S_%f}
  sweep:
    dir: ${hydra.run.dir}
  callbacks:
    dumps:
      _target_: stillgraph.experiments.launching.dumps.KeepOtherDumps
  hydra_logging: &logging
    formatters:
      simple:
        format: "%(message)s"
    root:
      level: WARNING
    loggers:
      stillgraph:
        level: INFO
  job_logging: *logging
