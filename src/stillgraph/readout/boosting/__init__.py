"""Histogram boosting that grows the trees of scikit-learn's estimators in less time."""
