"""What a reader must know before trusting a comparison."""

from collections.abc import Callable, Iterable, Iterator, Sequence

from stillgraph.evaluation.paired import LEVEL
from stillgraph.report.comparison.groups import Group, mismatch
from stillgraph.report.comparison.names import grouped
from stillgraph.report.comparison.ranks import Ranking, main_groups
from stillgraph.report.formats import counted
from stillgraph.report.results import Result

_CONDITIONS: dict[str, Callable[[Result], str]] = {
    "protocols": lambda result: result.protocol,
    "budgets": lambda result: result.budget or "no search",
    "numbers of seeds": lambda result: str(result.seeds),
}


def cautions(groups: Sequence[Group], rankings: Sequence[Ranking]) -> list[str]:
    """A remark that holds on several datasets is made once."""
    remarks = [(group.title, remark) for group in groups for remark in _remarks(group)]
    merged = [
        f"On {_listed(title for title, _ in same)}, {remark}."
        for remark, same in grouped(remarks, lambda pair: pair[1]).items()
    ]
    return [*_unpaired(groups), *merged, *_absences(groups), *_unranked(groups, rankings)]


def conclusion(ranking: Ranking) -> str:
    models, datasets = len(ranking.ranks), len(ranking.datasets)
    p = "p < 0.001" if ranking.p < 0.001 else f"p = {ranking.p:.3f}"
    text = f"Rank 1 is best. Over {_listed(ranking.datasets)}, Friedman's test gives {p}"
    text += ". " if ranking.p < LEVEL else ", so it shows no difference between the models. "
    text += f"Nemenyi's critical difference is {ranking.critical:.2f} ranks."
    if datasets < ranking.datasets_needed:
        text += (
            f" {datasets} datasets are too few to tell any of {models} models apart; that takes "
            f"at least {ranking.datasets_needed}."
        )
    elif datasets <= 10:
        text += " On so few datasets the tests are approximate, and miss all but large differences."
    return text


def _remarks(group: Group) -> Iterator[str]:
    for what, condition in _CONDITIONS.items():
        values = {name: condition(group.members[name]) for name in sorted(group.members)}
        by_value = grouped(values, values.__getitem__)
        if len(by_value) > 1:
            parts = (f"{value} for {_listed(names)}" for value, names in by_value.items())
            yield f"the {what} differ: {'; '.join(parts)}"
    if group.pairs and group.splits == 1:
        yield "there is only one split, so the differences have no interval and no test"
    if any(p.difference.margin < 1e-9 * abs(p.difference.points) for p in group.pairs):
        yield (
            f"a difference is the same on all {group.splits} splits, so its interval has no width "
            "and its p-value overstates the evidence"
        )


def _unpaired(groups: Sequence[Group]) -> Iterator[str]:
    mains = {group.example.subject: group for group in main_groups(groups)}
    for group in groups:
        if group is not (main := mains[group.example.subject]):
            yield (
                f"{main.title} cannot be paired with {group.title}: they differ in "
                f"{mismatch(main.example, group.example)}. Only the first can enter the ranks."
            )
    if alone := [group.title for group in mains.values() if len(group.members) == 1]:
        yield f"There is only one result, and so nothing to pair, on {_listed(alone)}."


def _absences(groups: Sequence[Group]) -> Iterator[str]:
    mains = main_groups(groups)
    models = sorted({name for group in mains for name in group.members})
    lacking = grouped(models, lambda name: tuple(g.title for g in mains if name not in g.members))
    for datasets, names in lacking.items():
        if datasets:
            verb = "has" if len(names) == 1 else "have"
            yield f"{_listed(names)} {verb} no result on {_listed(datasets)}."


def _unranked(groups: Sequence[Group], rankings: Sequence[Ranking]) -> Iterator[str]:
    mains = [group for group in main_groups(groups) if len(group.members) > 1]
    if not rankings:
        if mains:
            yield (
                "There are too few datasets for a critical-difference diagram, which needs the "
                "same models on two or more."
            )
        return
    ranked = {title: ranking.ranks for ranking in rankings for title in ranking.datasets}
    if datasets := [group.title for group in mains if group.title not in ranked]:
        yield f"The ranks leave out {_listed(datasets)}, where some ranked model has no result."
    for ranking in rankings:
        present = {name for g in mains if g.title in ranking.datasets for name in g.members}
        if models := sorted(present - ranking.ranks.keys()):
            yield (
                f"The ranks over {counted(len(ranking.datasets), 'dataset')} leave out "
                f"{_listed(models)}, for lack of a result on some of them."
            )


def _listed(names: Iterable[str]) -> str:
    """A name with a comma of its own is put in quotation marks."""
    return ", ".join(f'"{name}"' if "," in name.partition("(")[0] else name for name in names)
