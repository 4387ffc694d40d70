"""What a reader must know before trusting a comparison."""

from collections.abc import Iterator, Sequence

from stillgraph.evaluation.paired import LEVEL
from stillgraph.report.comparison.groups import Group, mismatch
from stillgraph.report.comparison.names import grouped, listed
from stillgraph.report.comparison.ranks import Ranking, main_groups
from stillgraph.report.formats import counted


def cautions(groups: Sequence[Group], rankings: Sequence[Ranking]) -> list[str]:
    """A remark that holds on several datasets is made once."""
    remarks = [(group.title, remark) for group in groups for remark in _remarks(group)]
    merged = [
        f"On {listed(title for title, _ in same)}, {remark}."
        for remark, same in grouped(remarks, lambda pair: pair[1]).items()
    ]
    return [*_unpaired(groups), *merged, *_absences(groups), *_unranked(groups, rankings)]


def conclusion(ranking: Ranking) -> str:
    models, datasets = len(ranking.ranks), len(ranking.datasets)
    p = "p < 0.001" if ranking.p < 0.001 else f"p = {ranking.p:.3f}"
    text = f"Rank 1 is best. Over {listed(ranking.datasets)}, Friedman's test gives {p}"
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
    if group.pairs and group.splits == 1:
        yield "there is only one split, so the differences have no interval and no test"
    if any(pair.tested and not pair.has_interval for pair in group.pairs):
        yield (
            f"a difference is the same on all {group.splits} splits, so it has no interval, and "
            "its p-value is the sign test's"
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
        yield f"There is only one result, and so nothing to pair, on {listed(alone)}."


def _absences(groups: Sequence[Group]) -> Iterator[str]:
    mains = main_groups(groups)
    models = sorted({name for group in mains for name in group.members})
    lacking = grouped(models, lambda name: tuple(g.title for g in mains if name not in g.members))
    for datasets, names in lacking.items():
        if datasets:
            verb = "has" if len(names) == 1 else "have"
            yield f"{listed(names)} {verb} no result on {listed(datasets)}."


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
        yield f"The ranks leave out {listed(datasets)}, where some ranked model has no result."
    for ranking in rankings:
        present = {name for g in mains if g.title in ranking.datasets for name in g.members}
        if models := sorted(present - ranking.ranks.keys()):
            yield (
                f"The ranks over {counted(len(ranking.datasets), 'dataset')} leave out "
                f"{listed(models)}, for lack of a result on some of them."
            )
