"""Validated graphs, their sparse adjacency and its spectral radius."""
