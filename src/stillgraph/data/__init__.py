"""Labelled datasets and their splits: the benchmarks, and users' own files."""
