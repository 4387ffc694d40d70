"""Arrays that lie on disk when memory is short."""

import shutil
import tempfile

import numpy as np

from stillgraph.errors import StillgraphError
from stillgraph.resources import GIB, free_memory

_IN_MEMORY_UP_TO = 0.4  # of the free memory
_ZEROS = bytes(2**20)


def allocate(shape: tuple[int, ...]) -> np.ndarray:
    """Of float32. A file has no name, so the system frees it however the process ends."""
    size = 4 * int(np.prod(shape))
    if size <= _IN_MEMORY_UP_TO * free_memory():
        return np.empty(shape, np.float32)
    folder = tempfile.gettempdir()
    if size > (free := shutil.disk_usage(folder).free):
        raise StillgraphError(
            f"the neighbours' means need {size / GIB:,.1f} GiB, which fits neither in memory nor "
            f"in the {free / GIB:,.1f} GiB that {folder} has free; set TMPDIR to a larger disk"
        )
    with tempfile.TemporaryFile() as file:
        # A full disk is an error here. While writing to a mapping, it would kill the process.
        for start in range(0, size, len(_ZEROS)):
            file.write(_ZEROS[: size - start])
        file.flush()
        return np.memmap(file, np.float32, "r+", shape=shape)
