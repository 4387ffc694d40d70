"""A schema for a database, proposed from its names, its values and its constraints."""
