"""The tables and figures of runs that vary one or two settings of a model."""
