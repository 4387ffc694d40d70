"""Python runs this first in each process that a test starts.

With its default settings, the garbage collector takes a third of a short process's time, since it
walks the libraries again and again. The `stillgraph` command sees to that itself. This is for DVC,
MLflow's server, the jobs of launchers and the tests' own scripts.
"""

import atexit
import gc

gc.set_threshold(100_000)
atexit.register(gc.freeze)
