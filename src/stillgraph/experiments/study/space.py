"""What a study searches over, and what it holds fixed."""

import inspect
import re
from dataclasses import dataclass, replace

from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.core.override_parser.types import Override, Quote, QuotedString
from omegaconf import DictConfig, OmegaConf
from optuna.distributions import BaseDistribution, CategoricalDistribution

from stillgraph import user_code
from stillgraph.checks import check_choice, check_integer
from stillgraph.errors import StillgraphError
from stillgraph.experiments.functions import searched_functions
from stillgraph.experiments.study._compat import create_optuna_distribution_from_override
from stillgraph.files import Json
from stillgraph.models.catalog import BASELINES, ENCODERS

# A word; or a list or a dictionary, which Optuna holds as text.
_BARE = r"(?!(true|false|null|inf|nan)$)[a-z][a-z0-9_.+]*|[\[{].*"
_UNITS = "model.units"
_LEAST_BLIND = 10  # TPE needs as many scores before it follows them
_LEAST_UNITS = 64  # a large dataset never takes a search below this width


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
    added: frozenset[str] = frozenset()  # keys that the config lacks: the user's class's
    blind_trials: int = 0  # under `strict`, how many trials come before a split's own
    units: int | None = None  # the budget's width, unless it is searched or the user gave one
    max_work: float | None = None

    def for_size(self, nodes: int) -> "Space":
        """With the budget's widths halved until the widest model's work is within `max_work`."""
        if self.units is None or self.max_work is None:
            return self
        widest, divisor = self.confirm.units if self.confirm else self.units, 1
        while nodes * (widest // divisor) ** 2 > self.max_work:
            if self.units // divisor < 2 * _LEAST_UNITS:
                break
            divisor *= 2
        units = self.units // divisor
        fixed = [re.sub(rf"^(\+*{_UNITS})=.*", rf"\1={units}", line) for line in self.fixed]
        confirm = self.confirm and replace(self.confirm, units=widest // divisor)
        return replace(self, fixed=fixed, units=units, confirm=confirm)

    def overrides(self, params: Json) -> list[str]:
        fixed = [line for line in self.fixed if line.partition("=")[0].lstrip("+") not in params]
        return fixed + [
            f"{'++' * (key in self.added)}{key}={_spelled(value)}" for key, value in params.items()
        ]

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
    encoder = OmegaConf.select(config, "model.encoder")
    own = encoder == "torch" or encoder not in ENCODERS | BASELINES
    space = dict(budget.space)
    if own and budget.narrow_units and "units" not in config.model and _takes_units(encoder):
        space.setdefault("units", budget.narrow_units)
    lines = [f"model.{key}={value}" for key, value in space.items()]
    lines += [f"{key!s}={value}" for key, value in (config.hydra.sweeper.params or {}).items()]
    parsed = OverridesParser.create().parse_overrides([*lines, *arguments])

    distributions, ranges, fixed, added = {}, {}, [], set()
    for key, override in {override.key_or_group: override for override in parsed}.items():
        if own and key.startswith("model.") and key.split(".")[1] not in config.model:
            added.add(key)
        if not override.is_sweep_override():
            line = str(override.input_line)
            fixed.append("++" + line.lstrip("+") if key in added else line)
            continue
        check_searchable(key)
        if override.is_add() or override.is_force_add():
            added.add(key)
        distributions[key] = _distribution(override)
        ranges[key] = str(override.input_line).partition("=")[2]

    fixed += searched_functions(config.model, ranges)
    blind = budget.blind_trials or max(_LEAST_BLIND, (budget.n_trials + 1) // 2)
    check_integer("the budget's blind_trials", blind)
    found = Space(distributions, ranges, fixed, None, frozenset(added), blind)
    given = any(override.key_or_group == _UNITS for override in parsed[len(space) :])
    if given or not str(space.get("units")).isdigit():
        return found  # a width that the user gave, or that is searched, is final
    found = replace(found, units=int(space["units"]), max_work=budget.max_work)
    if not budget.confirm:
        return found
    for key in ("best", "units"):
        check_integer(f"the budget's confirm.{key}", budget.confirm.get(key))
    return replace(found, confirm=Confirm(budget.confirm["best"], budget.confirm["units"]))


def _takes_units(encoder: str | None) -> bool:
    if encoder is None:  # `Settings` says that it is missing
        return False
    return "units" in inspect.signature(user_code.find(encoder, "model.encoder")).parameters


def _distribution(override: Override) -> BaseDistribution:
    try:
        return create_optuna_distribution_from_override(override)
    except (AssertionError, NotImplementedError, ValueError):
        raise StillgraphError(
            f"cannot search {override.input_line}; give a choice of numbers, words or flags, a "
            "range, or an interval from low to high, which for tag(log, ...) is positive"
        ) from None


def _spelled(value: object) -> str:
    """Text that Hydra would read as something else, such as `1` or `a,b`, goes in quotes."""
    if isinstance(value, str) and not re.fullmatch(_BARE, value, re.IGNORECASE):
        return QuotedString(value, Quote.single).with_quotes()
    return str(value)


def check_searchable(key: str) -> None:
    if key in ("model.encoder", "model.module"):
        raise StillgraphError(f"a study has one {key}; {key}=a,b runs a study for each")
    # Optuna would take `dataset=a,b` for a hyper-parameter, and drift to the easier dataset.
    if not key.startswith(("model.", "readout.")):
        raise StillgraphError(
            f"a study can search only model.* and readout.* keys, not {key}; run one search "
            f"for each {key}, or use `dvc repro` or `stillgraph run -m`"
        )
