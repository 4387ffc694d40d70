"""Results paired on each dataset and ranked over datasets, for `compare` and the report."""
