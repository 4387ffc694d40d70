"""Describing the rows of a database, each by what came before it."""
