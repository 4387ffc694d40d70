"""Optuna: search spaces, samplers, storage, and the loop over a study's trials."""
