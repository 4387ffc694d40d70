"""Measures of a feature matrix: how rich it is, and how a readout on it behaves."""

# The entropy's cost is quadratic in the rows, so a run measures a sample of more than these.
MOST_ROWS = 20_000
TRIAL_ROWS = 1000  # a trial measures a smaller sample, so that it is hardly slowed
