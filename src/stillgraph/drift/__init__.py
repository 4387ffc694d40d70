"""What a predictor may be trusted with on a graph that has changed."""
