"""A view, a term made of a view and a kernel, and the table of all views."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cache

from stillgraph.checks import check_choice
from stillgraph.encoders.views.context import Context
from stillgraph.encoders.views.kernels import KERNELS
from stillgraph.graph.structure import Matrix
from stillgraph.plugins import collected


@dataclass(frozen=True)
class View:
    """One untrained description of a node or a graph. Saved models hold its name."""

    name: str
    family: str
    level: str  # "node" or "graph"
    kernels: tuple[str, ...]  # those worth trying on it
    compute: Callable[[Context], Matrix]  # [rows, columns] in float32
    columns: Callable[[Context], int]  # how many values a row takes, for the memory check
    applies: Callable[[Context], bool] = lambda _: True  # whether to try it on this input
    standardise: bool = False  # whether to divide each column by its deviation
    uses_edges: bool = True
    stable: bool = True  # whether a readout on it also holds on other graphs
    seeded: bool = False  # whether it depends on the seed


@dataclass(frozen=True)
class Term:
    view: View
    kernel: str

    @property
    def name(self) -> str:
        """As the keys of a mixture's `weights` spell it."""
        return f"{self.view.name}/{self.kernel}"


@cache
def views_of(level: str) -> dict[str, View]:
    """Those that the modules of `views/` list, starting with the ones that ignore the edges."""
    found = collected("stillgraph.encoders.views.families", "VIEWS", View)
    found.sort(key=lambda view: view.uses_edges)
    return {view.name: view for view in found if view.level == level}


def families(level: str, *, using_edges: bool = False) -> list[str]:
    views = [view for view in views_of(level).values() if view.uses_edges or not using_edges]
    return list(dict.fromkeys(view.family for view in views))


def find_term(name: str, level: str) -> Term:
    view, _, kernel = name.partition("/")
    check_choice("view", view, views_of(level))
    check_choice("kernel", kernel, KERNELS)
    return Term(views_of(level)[view], kernel)


def by_view(terms: Iterable[Term]) -> dict[View, list[Term]]:
    """Each view's terms, in an order that does not depend on the given one."""
    grouped: dict[View, list[Term]] = {}
    for term in sorted(terms, key=lambda term: term.name):
        grouped.setdefault(term.view, []).append(term)
    return grouped
