"""Probabilities, thresholds, sets and intervals, learnt from held-out scores."""
