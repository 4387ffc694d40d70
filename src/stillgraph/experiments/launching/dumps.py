"""Hydra writes its dumps before a job starts, so they are checked before Hydra does."""

from pathlib import Path
from typing import Any

from hydra.experimental.callback import Callback
from omegaconf import DictConfig

_OURS = b"stillgraph"  # every dump of ours names it, as the job's logger


class Refusal(BaseException):
    """Carries bad input past Hydra, which adds a line of its own to any `Exception`."""


class KeepOtherDumps(Callback):
    """Refuses a folder in which another Hydra program has recorded its config."""

    def on_run_start(self, config: DictConfig, **_: Any) -> None:
        _check(Path(config.hydra.run.dir, str(config.hydra.output_subdir), "hydra.yaml"))

    def on_multirun_start(self, config: DictConfig, **_: Any) -> None:
        _check(Path(config.hydra.sweep.dir, "multirun.yaml"))


def _check(dump: Path) -> None:
    if dump.is_file() and dump.stat().st_size and _OURS not in dump.read_bytes():
        raise Refusal(
            f"{dump} is in the way: stillgraph did not write it; move it, or choose another folder "
            "with hydra.run.dir"
        )
