"""LaTeX floats that fit a paper of one or two columns."""
