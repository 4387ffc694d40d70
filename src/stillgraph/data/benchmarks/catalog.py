"""What conf/dataset/*.yaml says about each dataset."""

from dataclasses import dataclass, field, replace
from typing import Any

import yaml

from stillgraph.checks import check_choice, check_integer
from stillgraph.errors import StillgraphError
from stillgraph.files import Json, conf_dir
from stillgraph.graph.structure import LEVELS
from stillgraph.tasks import TASKS

SPLITS = ("default", "published", "stratified", "random")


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
    # The arguments of `read_graph` for the reader `files`. A few others read `label` or `options`.
    edges: str | None = None
    nodes: Any = None  # a path, or a list of them
    graphs: str | None = None
    label: Any = None  # a column's name, or a list of them
    options: dict[str, Any] = field(default_factory=dict)
    problem: str = "classification"
    metric: str | None = None  # by default the problem's
    percents: list[int] | None = None  # of the rows in train, val and test, for random splits
    title: str | None = None
    published: dict[str, Published] = field(default_factory=dict)  # by model

    @property
    def default_metric(self) -> str:
        return self.metric or TASKS[self.problem].default_metric

    @classmethod
    def from_dict(cls, fields: Json) -> "DatasetSpec":
        sources = {name: Source(**source) for name, source in fields.get("sources", {}).items()}
        published = {name: Published(**row) for name, row in fields.get("published", {}).items()}
        spec = replace(cls(**fields), sources=sources, published=published)
        check_choice("dataset.task", spec.task, LEVELS)
        check_choice("dataset.problem", spec.problem, TASKS)
        check_choice("dataset.splits", spec.splits, SPLITS)
        check_integer("dataset.n_splits", spec.n_splits)
        check_integer("dataset.split_seed", spec.split_seed, least=0)
        if (percents := spec.percents) and (len(percents), sum(percents), min(percents) > 0) != (
            3,
            100,
            True,
        ):
            raise StillgraphError(
                f"dataset.percents is {percents}; give three positive numbers that sum to 100"
            )
        if spec.splits == "default":
            spec.splits = "random" if percents else "published" if sources else "stratified"
        return spec


def dataset_names() -> list[str]:
    """All but `files`, which is a blank form."""
    return sorted({path.stem for path in (conf_dir() / "dataset").glob("*.yaml")} - {"files"})


def find_spec(name: str, **changes: object) -> DatasetSpec:
    check_choice("dataset", name, dataset_names())
    text = (conf_dir() / "dataset" / f"{name}.yaml").read_text(encoding="utf-8")
    return DatasetSpec.from_dict(yaml.safe_load(text) | changes)
