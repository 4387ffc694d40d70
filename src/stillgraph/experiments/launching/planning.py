"""Check a study as its sweeper would, and learn its size, without running a trial."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from hydra.core.plugins import Plugins

from stillgraph.experiments.launching.launch import launch
from stillgraph.experiments.launching.sweeper import StudySweeper
from stillgraph.experiments.settings import Settings


@dataclass(frozen=True)
class Plan:
    settings: Settings
    folder: Path
    n_trials: int
    whole_grid: bool  # whether its trials are all the points that it has
    blind: int | None  # how many trials all splits share, or None if they share all


class Planner(StudySweeper):
    """Calls the task function once, with the study's plan."""

    receive: Callable[[Plan], None]

    def setup(self, **context: Any) -> None:
        super().setup(**context)
        self.receive = context["task_function"]

    def sweep(self, arguments: list[str]) -> None:
        settings, _, sampling = self.checked(arguments)
        whole_grid = sampling.is_grid and sampling.size == self.n_trials
        folder = Path(self.sweep_dir)
        self.receive(Plan(settings, folder, self.n_trials, whole_grid, sampling.blind))


def plan_of(arguments: list[str]) -> Plan:
    plans: list[Plan] = []

    def receive(plan: Plan) -> None:
        plans.append(plan)

    Plugins.instance().register(Planner)
    launch("search", [*arguments, f"hydra.sweeper._target_={__name__}.Planner"], receive)
    return plans[0]
