"""The state of one MLflow run, as plain data."""

import time
from dataclasses import dataclass, field


@dataclass(frozen=True)
class Entry:
    experiment: str
    name: str
    identity: dict[str, str]  # tags that, with the parent, no other run has
    tags: dict[str, str] = field(default_factory=dict)
    params: dict[str, str] = field(default_factory=dict)
    metrics: dict[str, float] = field(default_factory=dict)
    status: str = "FINISHED"
    started: float = field(default_factory=time.time)
    ended: float = field(default_factory=time.time)
    parent: "Entry | None" = None
    curves: dict[str, list[float]] = field(default_factory=dict)  # metrics, by step from 1
    dataset: dict[str, str] | None = None  # the run's input, as the fields of MLflow's `Dataset`
