"""Measures of a feature matrix: how rich it is, and how a readout on it behaves."""
