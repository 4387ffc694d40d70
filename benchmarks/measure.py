"""Run one measurement in this process, so that the peak memory is its own, and print it."""

import json
import resource
import sys
from importlib import import_module


def peak_gib() -> float:
    unit = 1 if sys.platform == "darwin" else 1024
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * unit / 2**30


if __name__ == "__main__":
    module, function = sys.argv[1].split(".")
    result = getattr(import_module(f"benchmarks.{module}"), function)(**json.loads(sys.argv[2]))
    print(json.dumps({"seconds": sum(result["laps"].values()), "peak_gib": peak_gib()} | result))
