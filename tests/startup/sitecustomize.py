"""Python runs this first in each process that a test starts.

With its default settings, the garbage collector takes a third of a short command's time: it walks
all of torch and MLflow again and again while they are imported, and several more times at exit.
"""

import atexit
import gc

gc.set_threshold(100_000)
atexit.register(gc.freeze)
