# An encoder of your own with a ridge readout: `model=custom model.encoder=mine.Hops +model.hops=2`.
# Every further key is an argument of its constructor.
name: custom
encoder: ???

budgets:
  quick: {n_trials: 24, space: {}, grid_if_small: true}
  standard: {n_trials: 60, space: {}, grid_if_small: true}
  paper: {n_trials: 300, space: {}, grid_if_small: true}
