"""Released model folders tell MLflow to load them through this module."""

from stillgraph.serving.pyfunc import _load_pyfunc  # noqa: F401
