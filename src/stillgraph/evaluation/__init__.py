"""Trials, selection, test scores and paired tests. None of it knows Hydra, Optuna or MLflow."""
