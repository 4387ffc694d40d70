"""What a study searches over, and what it holds fixed."""

from dataclasses import dataclass

from hydra.core.override_parser.overrides_parser import OverridesParser
from omegaconf import DictConfig
from optuna.distributions import BaseDistribution, CategoricalDistribution

from stillgraph.checks import check_choice, check_integer
from stillgraph.errors import StillgraphError
from stillgraph.experiments._compat import create_optuna_distribution_from_override
from stillgraph.files import Json


@dataclass(frozen=True)
class Confirm:
    best: int  # how many trials run again
    units: int  # and how wide


@dataclass(frozen=True)
class Space:
    distributions: dict[str, BaseDistribution]
    ranges: dict[str, str]  # the same keys, as the user or the config spelled them
    fixed: list[str]  # overrides
    confirm: Confirm | None

    def overrides(self, params: Json) -> list[str]:
        fixed = [line for line in self.fixed if line.partition("=")[0] not in params]
        return [*fixed, *(f"{key}={value}" for key, value in params.items())]

    def extremes(self) -> list[Json]:
        """A few points that between them hold every choice and both ends of every range."""
        ends: Json = {
            key: d.choices if isinstance(d, CategoricalDistribution) else (d.low, d.high)  # type: ignore[attr-defined]
            for key, d in self.distributions.items()
        }
        count = max(map(len, ends.values()), default=1)
        return [{key: end[i % len(end)] for key, end in ends.items()} for i in range(count)]


def build_space(config: DictConfig, arguments: list[str]) -> Space:
    """Merge the model's budget, `hydra.sweeper.params` and the command line. The later one wins."""
    check_choice("search.budget", config.search.budget, list(config.model.budgets))
    budget = config.model.budgets[config.search.budget]
    space = {**budget.space, **budget.by_dataset.get(config.dataset.name, {})}
    lines = [f"model.{key}={value}" for key, value in space.items()]
    lines += [f"{key!s}={value}" for key, value in (config.hydra.sweeper.params or {}).items()]
    parsed = OverridesParser.create().parse_overrides([*lines, *arguments])

    distributions, ranges, fixed = {}, {}, []
    for key, override in {override.key_or_group: override for override in parsed}.items():
        if not override.is_sweep_override():
            fixed.append(str(override.input_line))
            continue
        check_searchable(key)
        distributions[key] = create_optuna_distribution_from_override(override)
        ranges[key] = str(override.input_line).partition("=")[2]

    wide = {**budget.confirm, **budget.confirm_by_dataset.get(config.dataset.name, {})}
    if not wide or any(override.key_or_group == "model.units" for override in parsed[len(space) :]):
        return Space(distributions, ranges, fixed, None)  # a width that the user gave is final
    for key in ("best", "units"):
        check_integer(f"the budget's confirm.{key}", wide.get(key))
    return Space(distributions, ranges, fixed, Confirm(wide["best"], wide["units"]))


def check_searchable(key: str) -> None:
    # Optuna would take `dataset=a,b` for a hyper-parameter, and drift to the easier dataset.
    if not key.startswith(("model.", "readout.")):
        raise StillgraphError(
            f"a study can search only model.* and readout.* keys, not {key}; run one search "
            f"for each {key}, or use `dvc repro` or `stillgraph run -m`"
        )
