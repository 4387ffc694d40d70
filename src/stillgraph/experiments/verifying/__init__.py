"""Check a stored result against its own predictions, and those against the data."""
