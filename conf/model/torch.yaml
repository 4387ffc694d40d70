# A torch module of your own, trained like the baselines: `model=torch model.module=mine.Net`.
# Every key that is not one of training is an argument of its constructor.
defaults:
  - /torch_schema@_here_
  - _self_
  - override /readout@_global_.readout: none

name: torch
module: ???

budgets:
  quick: &rates
    n_trials: 8
    space:
      learning_rate: tag(log, interval(0.001, 0.03))
      weight_decay: tag(log, interval(1e-5, 0.01))
  standard: {<<: *rates, n_trials: 30}
  paper: {<<: *rates, n_trials: 200}
