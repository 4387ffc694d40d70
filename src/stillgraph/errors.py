"""The one exception that stands for bad input."""


class StillgraphError(ValueError):
    """A problem that the user can mend. The message names the cause and the remedy.

    Examples
    --------
    >>> from stillgraph import StillgraphError, load_dataset
    >>> try:
    ...     load_dataset("kora")
    ... except StillgraphError as error:
    ...     print(str(error).partition(";")[0])
    unknown dataset 'kora'
    """


class MissingExtra(StillgraphError):
    """An optional package is not installed, which is no fault of the input."""


class UsageError(StillgraphError):
    """A command's flags do not go together, so its usage is printed with the message."""
