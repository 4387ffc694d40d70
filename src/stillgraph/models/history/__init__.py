"""Models for the rows of a database."""
