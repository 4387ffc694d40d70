"""Views of a database with no times: means along its paths of references."""
