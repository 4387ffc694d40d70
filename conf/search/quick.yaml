# @package _global_
# Sized for a laptop. Each model's file holds its ranges, under `budgets.quick`.
search:
  budget: quick
  protocol: strict
  evaluate: true
  measured_values: 8388608  # of wide encoders, only the one that most splits chose is measured
n_seeds: 3
