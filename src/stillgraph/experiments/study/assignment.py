"""What a trial's job is told beside its config."""

from dataclasses import dataclass, field

from stillgraph.models.trained.model import Pruning


@dataclass(frozen=True)
class Assignment:
    splits: list[int] | None = None  # those to solve, if not all
    pruning: Pruning = field(default_factory=Pruning)  # it counts splits by their place in the job
