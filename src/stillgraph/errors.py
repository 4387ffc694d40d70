"""The one exception that stands for bad input."""


class StillgraphError(ValueError):
    """A problem that the user can mend. The message names the cause and the remedy."""
