"""Baselines that are trained by gradient descent: PyG's layers, or the user's torch module."""
