"""Descriptions of a node's past in a series. None reads a step after its row's origin."""
