"""The conditions that were not the same for all models on a dataset."""

import shlex
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress

from stillgraph.report.comparison.names import dataset_title, grouped, listed, model_names
from stillgraph.report.formats import counted, span
from stillgraph.report.results import Result

# Setting one of these chooses a model or its budget, and narrows no range.
_NOT_RANGES = ("encoder", "module", "reservoir", "pooling", "budgets", "direction")


def inequalities(results: Sequence[Result]) -> list[str]:
    """A sentence for each condition that differs between results on one dataset.

    One that holds on several datasets is said once.
    """
    names = model_names(results)
    remarks = [
        (dataset_title(same[0]), remark)
        for same in grouped(results, lambda result: result.subject).values()
        for remark in _remarks({result: names[result] for result in same})
    ]
    return [
        f"On {listed(title for title, _ in same)}, {remark}."
        for remark, same in grouped(remarks, lambda pair: pair[1]).items()
    ]


def _remarks(names: Mapping[Result, str]) -> Iterator[str]:
    symmetric = {result.data_fingerprint for result in names if result.symmetric}
    directed = {r: name for r, name in names.items() if r.data_fingerprint not in symmetric}
    if contrast := _contrast(directed, _direction):
        known = any(result.symmetric is False for result in directed)
        yield (
            f"the directions of the edges differ: {contrast}. "
            f"{'The' if known else 'If the graph is directed, the'} models see different graphs; "
            "model.direction=undirected makes them equal"
        )
    for what, condition in _CONDITIONS.items():
        if contrast := _contrast(names, condition):
            yield f"the {what} differ: {contrast}"


def _contrast(names: Mapping[Result, str], condition: Callable[[Result], str]) -> str:
    """Which models had which value, or a blank if all had the same."""
    by_value = grouped(sorted(names, key=names.__getitem__), condition)
    by_value.pop("", None)
    parts = [
        f"{value} for {listed(names[result] for result in same)}"
        for value, same in by_value.items()
    ]
    return "; ".join(parts) if len(parts) > 1 else ""


def _direction(result: Result) -> str:
    """The baseline and the MLP have the setting, but read no edge."""
    no_reservoir = result.reservoir == "none" and not any(p.get("hops") for p in result.params)
    if no_reservoir or result.settings.get("encoder") == "mlp":
        return ""
    return " or ".join(sorted({str(p["direction"]) for p in result.params if "direction" in p}))


def _splits(result: Result) -> str:
    return f"{counted(len(result.test), 'split')} of data {result.data_fingerprint[:8]}"


def _penalties(result: Result) -> str:
    settings = result.settings
    penalties, per_sample = settings.get("readout.penalties"), settings.get("readout.per_sample")
    if settings.get("readout.penalty") is not None:
        text = str(settings["readout.penalty"])
    elif not penalties or (penalties == [1] and not per_sample):  # it has no ridge readout
        return ""
    else:
        text = f"[{', '.join(f'{penalty:g}' for penalty in sorted(penalties))}]"
    return f"{text} per sample" if per_sample else text


def _width(result: Result) -> str:
    units = span(result.param("units"))
    return units and f"{units} units"


def _pruning(result: Result) -> str:
    if not result.budget:
        return ""
    return "the median rule" if result.prunes else "none"


def _set_by_hand(result: Result) -> str:
    """The keys of a search's model that its command fixed, or gave other ranges."""
    if not result.budget:
        return ""
    words = []
    with suppress(ValueError):
        words = shlex.split(result.command)
    given = [word.removeprefix("model.") for word in words if word.startswith("model.")]
    ranges = sorted(word for word in given if not word.startswith(_NOT_RANGES))
    return " and ".join(ranges) or "none"


# Each gives a blank if it does not apply to the result.
_CONDITIONS: dict[str, Callable[[Result], str]] = {
    "splits": _splits,
    "protocols": lambda result: result.protocol,
    "budgets": lambda result: result.budget or "no search",
    "numbers of trials": lambda result: str(result.trials) if result.budget else "",
    "numbers of seeds": lambda result: str(result.seeds),
    "first seeds": lambda result: str(result.seed),
    "readouts' penalties": _penalties,
    "selected widths": _width,
    "ranges set by hand": _set_by_hand,
    "pruning rules": _pruning,
    "numbers of threads": lambda result: str(result.threads or ""),
    "devices": lambda result: result.device,
}
