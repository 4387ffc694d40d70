# @package _global_
# Sized for a laptop. Each model's file holds its ranges, under `budgets.quick`.
search:
  budget: quick
  protocol: shared
  evaluate: true
n_seeds: 3
