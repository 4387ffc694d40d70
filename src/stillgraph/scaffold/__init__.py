"""A new project: the template, its git repository, and the wheel for its image."""
