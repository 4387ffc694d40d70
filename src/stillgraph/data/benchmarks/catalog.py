"""What conf/dataset/*.yaml says about each dataset."""

from dataclasses import dataclass, field, replace
from typing import Any

import yaml

from stillgraph.checks import check_choice, check_integer
from stillgraph.files import conf_dir


@dataclass
class Source:
    url: str  # the upstream base address
    files: dict[str, str | None]  # path below it -> SHA-256, or None if checked by `counts` alone


@dataclass
class DatasetSpec:
    name: str
    task: str  # "node" or "graph"
    reader: str
    sources: dict[str, Source] = field(default_factory=dict)  # by folder in a mirror
    counts: dict[str, int] = field(default_factory=dict)  # what a correct load gives
    splits: str = "published"  # or "stratified"
    n_splits: int = 10  # how many stratified splits to draw, or at most how many published to use
    split_seed: int = 0  # of stratified splits
    # With the reader `files`: the arguments of `read_graph`.
    edges: str | None = None
    nodes: str | None = None
    graphs: str | None = None
    label: str | None = None
    options: dict[str, Any] = field(default_factory=dict)

    @classmethod
    def from_dict(cls, fields: dict[str, Any]) -> "DatasetSpec":
        sources = {name: Source(**source) for name, source in fields.get("sources", {}).items()}
        spec = replace(cls(**fields), sources=sources)
        check_choice("dataset.task", spec.task, ("node", "graph"))
        check_choice("dataset.splits", spec.splits, ("published", "stratified"))
        check_integer("dataset.n_splits", spec.n_splits)
        check_integer("dataset.split_seed", spec.split_seed, least=0)
        return spec


def dataset_names() -> list[str]:
    """All but `files`, which is a blank form."""
    return sorted({path.stem for path in (conf_dir() / "dataset").glob("*.yaml")} - {"files"})


def find_spec(name: str, **changes: Any) -> DatasetSpec:
    check_choice("dataset", name, dataset_names())
    text = (conf_dir() / "dataset" / f"{name}.yaml").read_text(encoding="utf-8")
    return DatasetSpec.from_dict(yaml.safe_load(text) | changes)
