"""Which keys a multirun varies. A job's own overrides hold only its single values."""

from pathlib import Path

import yaml
from hydra.conf import HydraConf
from hydra.core.override_parser.overrides_parser import OverridesParser


def swept_keys(hydra: HydraConf) -> list[str]:
    """From the config that Hydra's basic sweeper saves before it starts the jobs."""
    path = Path(hydra.sweep.dir, "multirun.yaml")
    if not path.exists():  # the sweep's folder is named after a value that differs between jobs
        return []
    saved = yaml.safe_load(path.read_bytes())["hydra"]
    grid = [f"{key}={values}" for key, values in (saved["sweeper"]["params"] or {}).items()]
    overrides = OverridesParser.create().parse_overrides([*grid, *saved["overrides"]["task"]])
    last = {override.key_or_group: override for override in overrides}
    return [key for key, override in last.items() if override.is_sweep_override()]
