"""The two papers' claims, tables and figures, and the models that go beyond them."""
