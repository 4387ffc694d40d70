"""Users' own graphs. Every kind of input becomes tables, and the tables become a graph."""
