"""A user's files as a dataset, with the splits that `stillgraph fit` would make of them."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import fields

import numpy as np

from stillgraph.data.benchmarks.catalog import DatasetSpec
from stillgraph.data.dataset import Dataset
from stillgraph.data.own import parts
from stillgraph.data.own.holdout import Holdout, read_holdout
from stillgraph.data.own.options import Options
from stillgraph.data.own.reading import Reading, read
from stillgraph.data.own.schema import FILES, with_schema
from stillgraph.data.splits import Split, folds_of
from stillgraph.errors import StillgraphError
from stillgraph.files import Json

log = logging.getLogger(__name__)

_KEYS = [field.name for field in fields(parts.SplitBy)]


def read_own_files(spec: DatasetSpec) -> tuple[Reading, list[Split]]:
    """There are no splits if the rows may be divided at random."""
    if spec.edges is None and spec.graphs is None and spec.schema is None:
        raise StillgraphError(
            "dataset.edges is not set; give a table, an NPZ file or a TU folder, or dataset.schema"
        )
    named = {name: getattr(spec, name) for name in (*FILES, "schema", "label", "problem")}
    with naming_keys():
        given = with_schema(named | spec.options)
    edges, nodes, graphs = (given.pop(name) for name in FILES)
    schema = given.pop("schema")
    given, by = split_keys(given)
    options = Options.of(given)
    if options.problem != spec.problem:
        raise StillgraphError("give the problem as dataset.problem, and not among the options")
    drawn = spec.splits in ("stratified", "random")
    if drawn and by.column is not None:
        raise StillgraphError(
            f"dataset.options.{by.kind}_column cannot decide the {spec.splits} splits; remove it, "
            "or set dataset.splits=default and no dataset.percents"
        )
    if drawn or by.random_split:
        reading, splits = read(edges, nodes, graphs, options, to_fit=True, by=by), []
    else:
        with naming_keys():
            holdout = read_holdout(edges, nodes, graphs, options, by, spec.split_seed)
        reading, splits = holdout.whole, _splits(holdout, spec)
    if schema is not None:
        schema.check(reading.encoding)
    if (task := "graph" if reading.encoding.task == "graph" else "node") != spec.task:
        raise StillgraphError(f"the files of {spec.name} label {task}s; set dataset.task={task}")
    return reading, splits


def split_keys(options: Json) -> tuple[Json, parts.SplitBy]:
    """A dataset's `options` without those that choose the split, and that choice."""
    rest = dict(options)
    at_random = bool(rest.pop("random_split", False))
    named = {key: rest.pop(key) for key in _KEYS if key in rest}
    columns = {key: str(name) for key, name in named.items() if name is not None}
    return rest, parts.SplitBy(**columns, random_split=at_random)


@contextmanager
def naming_keys() -> Iterator[None]:
    """A refusal names the keys of the config in place of the flags of `fit`."""
    try:
        yield
    except StillgraphError as error:
        message = str(error).replace("--random-split", "--random-split=true")
        message = message.replace("--no-bipartite", "model.bipartite=false")
        message = message.replace("--bipartite", "model.bipartite=true")
        for key in (*_KEYS, "split_per_source", "table", "horizon", "delay", "outcomes"):
            message = message.replace(f"--{key.replace('_', '-')}", f"+dataset.options.{key}")
        raise type(error)(message) from None


def _splits(holdout: Holdout, spec: DatasetSpec) -> list[Split]:
    """A column of parts or of times gives one split. Groups are dealt anew for each."""
    dataset, groups, about = holdout.whole.dataset, holdout.groups, holdout.description
    if about["by"] == "random":
        return []
    log.info("%s: the rows are split by %s", spec.name, about.get("column", about["by"]))
    if groups is None or about["by"] == "time":
        return [_with_validation(dataset, holdout.split, spec.split_seed)]
    seeds = np.random.SeedSequence(spec.split_seed).generate_state(spec.n_splits).tolist()
    return [
        _with_validation(dataset, parts.keeping_together(dataset, groups, seed), seed)
        for seed in seeds
    ]


def _with_validation(dataset: Dataset, split: Split, seed: int) -> Split:
    if len(split.val):
        return split
    fold = folds_of(dataset.task, dataset.labels, split.train, seed, split.groups)[0]
    return Split(fold.train, np.sort(fold.val), split.test)
