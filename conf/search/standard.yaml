# @package _global_
# The papers on two cores: a grid of narrow models, of which the best run again wide.
# Each model's file holds its ranges, under `budgets.standard`.
defaults:
  - override /hydra/sweeper/sampler: grid

search:
  budget: standard
  protocol: strict
  evaluate: true
n_seeds: ${oc.select:model.budgets.standard.seeds.${oc.select:model.reservoir,none},3}
