"""Keep the password of Optuna's storage out of the configs and logs that Hydra writes."""

from stillgraph.addresses import concealed
from stillgraph.experiments.overrides import STORAGE

KEY = STORAGE


def hide_password(address: str) -> str:
    """An address that is safe to show, and opens the same storage here and in any worker."""
    return concealed(address, KEY)
