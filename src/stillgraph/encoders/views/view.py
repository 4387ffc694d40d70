"""A view, a term made of a view and a kernel, and the table of all views."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cache, partial

from stillgraph.checks import check_choice
from stillgraph.encoders.views.context import Context
from stillgraph.encoders.views.kernels import KERNELS
from stillgraph.encoders.views.paths.means import is_path_name, path_means, path_names, path_width
from stillgraph.graph.database import Described
from stillgraph.graph.structure import Matrix
from stillgraph.plugins import collected

_PATHS = "paths"  # the family whose views follow from a database's tables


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
    follows_flow: bool = False  # whether it reads other nodes only through the graph's `flow`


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
    return [*dict.fromkeys(view.family for view in views), *([_PATHS] if level == "node" else [])]


def views_for(context: Context) -> list[View]:
    """Those to try on this input. A database's rows have paths of references in place of edges."""
    given, listed = context.given, views_of(context.level).values()
    if not isinstance(given, Described):
        return [view for view in listed if view.applies(context)]
    own = [view for view in listed if not view.uses_edges and view.applies(context)]
    names = path_names(given.database) if given.times is None else []
    return [*own, *map(_path_view, names)]


def find_view(name: str, level: str) -> View:
    if level == "node" and is_path_name(name):
        return _path_view(name)
    check_choice("view", name, views_of(level))
    return views_of(level)[name]


def find_term(name: str, level: str) -> Term:
    view, _, kernel = name.partition("/")
    term = Term(find_view(view, level), kernel)
    check_choice("kernel", kernel, KERNELS)
    return term


def by_view(terms: Iterable[Term]) -> dict[View, list[Term]]:
    """Each view's terms, in an order that does not depend on the given one."""
    grouped: dict[View, list[Term]] = {}
    for term in sorted(terms, key=lambda term: term.name):
        grouped.setdefault(term.view, []).append(term)
    return grouped


@cache  # views are compared by their functions, so a name must always give the same one
def _path_view(name: str) -> View:
    compute, columns = partial(path_means, name=name), partial(path_width, name=name)
    return View(name, _PATHS, "node", ("laplacian",), compute, columns)
