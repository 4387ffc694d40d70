"""What conf/dataset/*.yaml says about each dataset."""

import dataclasses
import hashlib
import re
from dataclasses import dataclass, field, replace
from typing import Any

from stillgraph.addresses import concealed, masked
from stillgraph.checks import check_choice, check_integer
from stillgraph.choices import SPLITS
from stillgraph.data.conf_folder import (
    FORMS,
    dataset_names,
    extended,
    merge,
    own_conf_dir,
    own_dataset_names,
)
from stillgraph.errors import StillgraphError
from stillgraph.files import Json
from stillgraph.graph.structure import LEVELS
from stillgraph.tasks import TASKS
from stillgraph.tasks.links import LINKS

_NAMED_BY_LOADER = "${loader_name:${.loader},${.options}}"  # the name in pyg.yaml
_LONGEST_NAME = 80


class BadSetting(StillgraphError):
    """A reader's complaint about the config or the installation, and not about the files."""


@dataclass
class Source:
    url: str  # the upstream base address
    files: dict[str, str | None]  # path below it -> SHA-256, or None if checked by `counts` alone


@dataclass
class Published:
    score: float  # in the dataset's metric, and in percent if that is read in percent
    source: str


@dataclass
class DatasetSpec:
    name: str
    task: str  # "node" or "graph"
    reader: str
    sources: dict[str, Source] = field(default_factory=dict)  # by folder in a mirror
    counts: dict[str, int] = field(default_factory=dict)  # what a correct load gives
    splits: str = "default"  # one of `SPLITS`
    n_splits: int = 10  # how many splits to draw, or at most how many published ones to use
    split_seed: int = 0  # of drawn splits
    # The arguments of `fit` for the reader `files`. A few others read `label` or `options`.
    edges: str | None = None
    nodes: Any = None  # a path, or a list of them
    graphs: str | None = None
    schema: str | None = None  # in place of those three
    label: Any = None  # a column's name, or a list of them
    options: dict[str, Any] = field(default_factory=dict)
    problem: str = "classification"
    metric: str | None = None  # by default the problem's
    percents: list[int] | None = None  # of the rows in train, val and test, for random splits
    title: str | None = None
    published: dict[str, Published] = field(default_factory=dict)  # by model
    loader: str | None = None  # for the reader `pyg`: an import path, called with `options`

    @property
    def default_metric(self) -> str:
        return self.metric or TASKS[self.problem].default_metric

    def check_labelled(self) -> None:
        if self.problem == LINKS:
            raise StillgraphError(
                f"{self.name} has events but no labels; use "
                f"`stillgraph run dataset={self.name} model=links`"
            )

    @classmethod
    def from_dict(cls, fields: Json) -> "DatasetSpec":
        _check_keys(fields, cls, "dataset")
        for key, kind in (("sources", Source), ("published", Published)):
            for name, entry in fields.get(key, {}).items():
                _check_keys(entry, kind, f"dataset.{key}.{name}")
        sources = {name: Source(**source) for name, source in fields.get("sources", {}).items()}
        published = {name: Published(**row) for name, row in fields.get("published", {}).items()}
        spec = replace(cls(**fields), sources=sources, published=published)
        check_choice("dataset.task", spec.task, LEVELS)
        # For any dataset but a packaged stream, it is the model that asks for links.
        problems = [name for name in TASKS if name != LINKS or spec.sources]
        check_choice("dataset.problem", spec.problem, problems)
        check_choice("dataset.splits", spec.splits, SPLITS)
        check_integer("dataset.n_splits", spec.n_splits)
        check_integer("dataset.split_seed", spec.split_seed, least=0)
        if (percents := spec.percents) and not _are_percents(percents):
            raise StillgraphError(
                f"dataset.percents is {percents}; give three positive numbers that sum to 100"
            )
        # Whether a loader or a user's files have splits of their own is known once they are read.
        if spec.splits == "default" and (percents or spec.reader not in FORMS):
            spec.splits = "random" if percents else "published" if sources else "stratified"
        return spec


def link_keys(config: Json) -> Json | None:
    """How a job's model reads the graph's links. None if it predicts the dataset's labels."""
    model = config["model"]
    if model.get("encoder") != LINKS:
        return None
    return {key: model[key] for key in ("directed", "bipartite")}


def problem_of(config: Json) -> str:
    """What a job predicts."""
    return LINKS if link_keys(config) else config["dataset"].get("problem", DatasetSpec.problem)


def _are_percents(given: object) -> bool:
    if not isinstance(given, list) or not all(isinstance(part, int) for part in given):
        return False
    return len(given) == 3 and sum(given) == 100 and min(given) > 0


def _check_keys(given: object, kind: type, prefix: str) -> None:
    """What Hydra checks for `run` and `search`, for the commands that do without it."""
    keys = {key.name: key for key in dataclasses.fields(kind)}
    if not isinstance(given, dict):
        raise StillgraphError(f"{prefix} is {given!r}; give it the keys {', '.join(keys)}")
    for name, value in given.items():
        check_choice(f"key of {prefix}", name, keys)
        if keys[name].default_factory is dict and not isinstance(value, dict):
            raise StillgraphError(f"{prefix}.{name} is {value!r}; write it as {{key: value}}")
        if keys[name].type is str and not isinstance(value, str):
            raise StillgraphError(f"{prefix}.{name} is {value!r}; give it as text, in quotes")
    for name, key in keys.items():
        if name not in given and key.default is key.default_factory is dataclasses.MISSING:
            raise StillgraphError(f"{prefix}.{name} is missing; add that key")


def loader_name(loader: str | None, options: Json) -> str:
    """Such as `KarateClub`, `Planetoid-Cora` or `mine.load-size_500`. It suits a folder, and ends
    in a hash if it cannot spell the options out. It holds no password, and depends on none."""
    options = masked(options)
    words = [str(loader or "pyg").removeprefix("torch_geometric.datasets.")]
    words += [str(options["name"])] if "name" in options else []
    words += sorted(f"{key}_{value}" for key, value in options.items() if key != "name")
    name = "-".join(words)
    safe = re.sub(r"[^A-Za-z0-9_.-]+", "_", name)[:_LONGEST_NAME].strip(".")
    if safe == name:
        return name
    return f"{safe}-{hashlib.sha256(name.encode()).hexdigest()[:8]}"


def implied_keys(name: str, given: Json) -> Json:
    """What the file `name` may leave out: its name, and beside a `loader` the reader and task."""
    implied = {"reader": "pyg", "task": "node"} if "loader" in given else {}
    implied = {key: value for key, value in implied.items() if key not in given}
    unnamed = given.get("name") in (None, "files", _NAMED_BY_LOADER)
    return implied | ({"name": name} if unnamed and name not in FORMS else {})


def find_spec(name: str, /, **changes: object) -> DatasetSpec:
    if name not in FORMS:
        check_choice("dataset", name, dataset_names() + own_dataset_names())
    given = extended(own_conf_dir(), "dataset", name)
    given = merge(given | implied_keys(name, given), changes)
    given = concealed(given, "dataset", resolved=False)
    try:
        spec = DatasetSpec.from_dict(given)
    except StillgraphError as error:
        raise StillgraphError(f"conf/dataset/{name}.yaml: {error}") from None
    if spec.name == _NAMED_BY_LOADER:
        spec.name = loader_name(spec.loader, spec.options)
    if "${" in repr(spec):
        raise StillgraphError(
            f"conf/dataset/{name}.yaml holds a ${{...}}, which only run and search fill in; "
            "write the value out"
        )
    return spec
