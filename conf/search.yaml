# `stillgraph search`: one Optuna study for one dataset and model, then the test score.
defaults:
  - common
  - _self_
  - search: quick
  - experiment: null  # last, so that an overlay wins
  - override hydra/sweeper: optuna

measures: [renyi_entropy, uncoupled_features, gram_condition, interpolation_threshold, convergence]

hydra:
  mode: MULTIRUN
  sweep:
    subdir: trials/${hydra.job.num}
  sweeper:
    _target_: stillgraph.experiments.launching.sweeper.StudySweeper
    direction: ${metric_direction:}
    storage: ${oc.env:STILLGRAPH_STORAGE,sqlite:///optuna.db}  # or journal:///FILE, or postgresql://...
    n_trials: ${model.budgets.${search.budget}.n_trials}  # in all, not on top of finished ones
    n_jobs: ${trials_at_once:}  # 1 unless the launcher is parallel or slurm; it changes the trials
    max_failure_rate: 1.0
    sampler:
      seed: ${seed}
