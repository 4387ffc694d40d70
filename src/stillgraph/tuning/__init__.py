"""What `fit` tries within a budget."""
