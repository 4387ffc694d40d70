"""Datasets that a PyG class or a function of the user's gives."""
