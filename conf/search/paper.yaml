# @package _global_
# The papers' full ranges, for a cluster. Each model's file holds them, under `budgets.paper`.
search:
  budget: paper
  protocol: strict
  evaluate: true
n_seeds: 10
