"""The overrides that give the studies of one command equal trials, seeds and readouts.

Each study is raised to the most that any of them has, so that no model gets less than it would
alone. A study that has the most gets no override, and is the same study as when it runs alone.
"""

from collections.abc import Sequence

from stillgraph.experiments.launching.planning import Plan
from stillgraph.experiments.launching.shared_keys import has_ridge_readout


def equalising(plan: Plan, plans: Sequence[Plan]) -> list[str]:
    """What to add to the arguments of `plan`, which is one of `plans`."""
    return [*_trials(plan, plans), *_seeds(plan, plans), *_readout(plan, plans)]


def _trials(plan: Plan, plans: Sequence[Plan]) -> list[str]:
    if plan.whole_grid:
        return []
    budget = f"model.budgets.{plan.settings['search']['budget']}"
    trials = max(other.n_trials for other in plans)
    lines = [f"{budget}.n_trials={trials}"] if plan.n_trials < trials else []
    if plan.blind is not None:
        blind = max(other.blind or 0 for other in plans if not other.whole_grid)
        # By default, the number of blind trials would grow with that of all trials.
        if lines or plan.blind < min(blind, trials):
            lines.append(f"{budget}.blind_trials={blind}")
    return lines


def _seeds(plan: Plan, plans: Sequence[Plan]) -> list[str]:
    seeds = max(other.settings["n_seeds"] for other in plans)
    return [f"n_seeds={seeds}"] if plan.settings["n_seeds"] < seeds else []


def _readout(plan: Plan, plans: Sequence[Plan]) -> list[str]:
    """The penalties depend on the dataset's task, so only studies of one dataset are alike."""
    own = plan.settings
    if not has_ridge_readout(own["model"]["encoder"]):
        return []
    readouts = [
        other.settings["readout"]
        for other in plans
        if other.settings["dataset"] == own["dataset"]
        and has_ridge_readout(other.settings["model"]["encoder"])
    ]
    longest = max(readouts, key=lambda readout: len(readout["penalties"]))
    return [
        f"readout.{key}={longest[key]}".replace(" ", "")
        for key in ("penalties", "per_sample")
        if own["readout"][key] != longest[key]
    ]
