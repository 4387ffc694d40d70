"""What the tables and figures call a design, a setting and a measure."""

from collections import defaultdict
from collections.abc import Iterable, Sequence

from stillgraph.files import Json
from stillgraph.report.comparison.names import grouped
from stillgraph.report.formats import counted
from stillgraph.report.results import PLUGGABLE, Result, is_import_path

ENTROPY, UNCOUPLED, CONDITION = "renyi_entropy", "uncoupled_features", "gram_condition"
_AXES = {"radius": "radius × α", ENTROPY: "entropy (nats)", CONDITION: "condition number"}


def design_labels(results: Sequence[Result]) -> dict[Result, str]:
    """Such as `ring`, `gcn` or `ugcn (pool)`. A design has one label on all datasets."""
    labels: dict[Result, str] = {}
    for same in grouped(results, lambda result: result.variant).values():
        varied = [key for key in PLUGGABLE if len({result.part(key) for result in same}) > 1]
        optional = len({repr(_fixed_options(result)) for result in same}) > 1
        labels |= {result: _label(result, varied, optional) for result in same}
    designs = grouped(results, lambda result: (labels[result], result.variant))
    for label, same_label in grouped(designs, lambda pair: pair[0]).items():
        if len(same_label) > 1:  # the user gave two models one display name
            labels |= {r: f"{label} ({pair[1]})" for pair in same_label for r in designs[pair]}
    return labels


def _fixed_options(result: Result) -> Json:
    return {key: value for key, value in result.options.items() if key not in result.searched}


def _label(result: Result, varied: list[str], with_options: bool) -> str:
    name = result.display(result.variant)
    parts = {key: result.part(key) for key in PLUGGABLE}
    if result.model == "gesn" and "gesn" not in result.names:  # as in the node paper's table
        name = result.display(parts.pop("reservoir")) or name
    words = [
        result.display(part)
        for key, part in parts.items()
        if part and (key in varied or is_import_path(part))
    ]
    if with_options:
        words += [setting(result, *option) for option in _fixed_options(result).items()]
    return f"{name} ({', '.join(words)})" if words else name


def own_settings(result: Result, rivals: Sequence[Result]) -> str:
    """Those in which it differs from its rivals."""
    own = result.given
    keys = [key for key in own if any(rival.given.get(key) != own[key] for rival in rivals)]
    return ", ".join(setting(result, key, own[key]) for key in keys)


def setting(result: Result, key: str, value: object) -> str:
    shown = value_label(result, value)
    return shown if key in PLUGGABLE else f"{key_label(result, key)} {shown}"


def value_label(result: Result, value: object) -> str:
    return f"{value:.4g}" if isinstance(value, float) else result.display(str(value))


def key_label(result: Result, key: str) -> str:
    """Of a setting or a measure."""
    return result.names.get(key) or key.replace("_", " ")


def axis_label(result: Result, key: str) -> str:
    return result.names.get(key) or _AXES.get(key) or key_label(result, key)


def score_label(result: Result) -> str:
    return result.metric.title + " (%)" * result.metric.percent


def measure_names(results: Iterable[Result]) -> list[str]:
    """Those that have a value in any of the results."""
    return list(dict.fromkeys(name for result in results for name in result.measured))


def richness_names(results: Iterable[Result]) -> list[str]:
    """The measures of the features alone, which are ours of richness and all of the user's."""
    names = measure_names(results)
    return [name for name in names if name in (ENTROPY, UNCOUPLED) or is_import_path(name)]


def conditions(results: Sequence[Result]) -> str:
    """Under which budget and protocol, and with how many seeds and splits, they were measured."""
    groups = defaultdict(list)
    for result, label in design_labels(results).items():
        budget = f"{result.budget} budget" if result.budget else "no search"
        counts = f"{counted(len(result.test), 'split')}, {counted(result.seeds, 'seed')}"
        groups[f"{budget}, {result.protocol} protocol, {counts}"].append(label)
    if len(groups) == 1:
        return f"Conditions: {next(iter(groups))}."
    return " ".join(
        f"For {', '.join(dict.fromkeys(names))}: {how}." for how, names in groups.items()
    )
