"""Datasets on disk: raw files under <root>/raw/<name>, splits under <root>/splits/<name>."""

import logging
import os
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import numpy as np
from filelock import FileLock
from tqdm import tqdm

from stillgraph.checks import check_choice
from stillgraph.data.benchmarks import readers
from stillgraph.data.benchmarks.catalog import BadSetting, DatasetSpec, loader_name
from stillgraph.data.benchmarks.download import defect, download
from stillgraph.data.benchmarks.series import packaged_split
from stillgraph.data.dataset import Dataset
from stillgraph.data.splits import Split, at_random, flaw, read_splits, save_splits, stratified
from stillgraph.errors import MissingExtra, StillgraphError
from stillgraph.graph.structure import digest
from stillgraph.tasks.forecast import FORECAST

log = logging.getLogger(__name__)


@dataclass(frozen=True, eq=False)
class Benchmark:
    dataset: Dataset
    splits: list[Split]
    kind: str = "default"  # of the splits: the one that `dataset.splits` came to mean

    @cached_property
    def fingerprint(self) -> str:
        parts = [part for split in self.splits for part in split.parts.values()]
        return digest(np.array(self.dataset.fingerprint.encode()), *parts)


def fetch(spec: DatasetSpec, root: Path) -> Dataset:
    """Download whatever is missing or damaged, read it, and hold it to the expected counts."""
    _check_keys_are_read(spec)
    if spec.reader == "pyg":
        return _from_loader(spec, root, with_splits=False)[0]
    if spec.reader == "files":
        return _own_files(spec)[0]
    mirror = os.environ.get("STILLGRAPH_MIRROR", "").strip()
    missing, unpinned = [], []
    for folder, source in spec.sources.items():
        base = f"{mirror.rstrip('/')}/{folder}" if mirror else source.url
        for path, sha256 in source.files.items():
            target = _raw_path(spec, root, path)
            if sha256 is None:
                unpinned.append(target)
            if defect(target, sha256):
                missing.append((f"{base}/{path}", target, sha256))
    if missing:
        origin = "the mirror" if mirror else "upstream"
        log.info("%s: fetching %d file(s) from %s", spec.name, len(missing), origin)
        _download(spec, root, missing)
    try:
        dataset = readers.READERS[spec.reader](_raw_files(spec, root), spec)
        if miscount := _miscount(dataset, spec):
            raise StillgraphError(f"it has {miscount}")
    except (BadSetting, MissingExtra):
        raise
    except ValueError as error:
        cause = str(error).partition(";")[0].rstrip(".")  # its own remedy is for other callers
        for archive in unpinned:  # set aside, or a better source would never be asked
            archive.replace(f"{archive}.rejected")
        raise StillgraphError(
            f"what was fetched is not the expected {spec.name} dataset: {cause}; "
            "use another source, by setting or unsetting STILLGRAPH_MIRROR"
        ) from None
    if dataset.problem != spec.problem:
        raise StillgraphError(
            f"{spec.name} is a {dataset.problem} dataset; set dataset.problem={dataset.problem}"
        )
    return dataset


def prepare(spec: DatasetSpec, root: Path) -> Benchmark:
    """Fetch a dataset, and read its stored splits or make and store them."""
    spec.check_labelled()
    if spec.problem == FORECAST and spec.splits in ("stratified", "random"):
        raise StillgraphError(
            f"a series is split by time, since {spec.splits} splits would train on the future; set "
            "dataset.splits=default and no dataset.percents"
        )
    dataset, own = _with_own_splits(spec, root)
    if spec.splits == "default":
        spec = replace(spec, splits="published" if own else "stratified")
    path, rows = splits_path(spec, root), len(dataset.labels)
    origin = _origin(spec, dataset, own)
    splits = read_splits(path, origin, rows)
    if splits is None:
        if spec.splits == "stratified":
            splits = stratified(dataset.task, dataset.labels, spec.n_splits, spec.split_seed)
        elif spec.splits == "random":
            splits = at_random(dataset.labelled, _percents(spec), spec.n_splits, spec.split_seed)
        elif own:
            splits = own
        else:
            splits = [Split(*parts) for parts in readers.published_splits(_raw_files(spec, root))]
        if not splits:
            raise StillgraphError(
                f"{spec.name} has no published splits; use stratified or random ones"
            )
        if cause := flaw(splits, rows):
            raise StillgraphError(f"the {spec.splits} splits of {spec.name} are unusable: {cause}")
        save_splits(path, splits, origin)
    return Benchmark(dataset, splits[: spec.n_splits], spec.splits)


def content_fingerprint(spec: DatasetSpec, root: Path) -> str:
    """A hash of the data as it is read, and of any splits of its own. It stores no splits."""
    return _origin(spec, *_with_own_splits(spec, root))


def raw_dir(spec: DatasetSpec, root: Path) -> Path:
    return root / "raw" / spec.name


def splits_path(spec: DatasetSpec, root: Path) -> Path:
    recipe = f"-{spec.n_splits}-seed{spec.split_seed}" if spec.splits != "published" else ""
    if spec.splits == "published" and spec.reader in ("files", "pyg") and spec.split_seed:
        recipe = f"-seed{spec.split_seed}"  # its validation rows may be drawn
    if spec.splits == "random":
        recipe += "-" + "-".join(map(str, _percents(spec)))
    return root / "splits" / spec.name / f"{spec.splits}{recipe}.json"


def _with_own_splits(spec: DatasetSpec, root: Path) -> tuple[Dataset, list[Split]]:
    if spec.reader not in ("files", "pyg"):
        dataset = fetch(spec, root)
        return dataset, [packaged_split(dataset, spec)] if spec.problem == FORECAST else []
    _check_keys_are_read(spec)
    if spec.reader == "files":
        return _own_files(spec)
    return _from_loader(spec, root, spec.splits in ("default", "published"))


def _origin(spec: DatasetSpec, dataset: Dataset, own: list[Split]) -> str:
    sums = [str(sha256) for source in spec.sources.values() for sha256 in source.files.values()]
    own_rows = [part for split in own for part in split.parts.values()]
    return digest(np.array("".join([dataset.fingerprint, *sums]).encode()), *own_rows)


def _percents(spec: DatasetSpec) -> list[int]:
    return spec.percents or [60, 20, 20]


def _check_keys_are_read(spec: DatasetSpec) -> None:
    check_choice("dataset.reader", spec.reader, [*readers.READERS, "files", "pyg"])
    if spec.loader is not None and spec.reader != "pyg":
        raise StillgraphError(
            f"nothing reads dataset.loader for {spec.name}; remove it, or use dataset=pyg"
        )
    if spec.reader == "files":
        return
    given = [
        key
        for key in ("edges", "nodes", "graphs", "schema", "label")
        if getattr(spec, key) is not None
    ]
    if spec.reader != "pyg":
        given += [f"options.{name}" for name in spec.options]
    elif spec.sources:
        given.append("sources")
    for key in given:
        if key not in readers.KEYS.get(spec.reader, ()):
            raise StillgraphError(
                f"nothing reads dataset.{key} for {spec.name}; remove it, or use dataset=files"
            )


def _download(spec: DatasetSpec, root: Path, files: list[tuple[str, Path, str | None]]) -> None:
    """One process at a time, so that any scratch file is one that a kill left behind."""
    with FileLock(root / "raw" / f".{spec.name}.lock"):
        for stale in raw_dir(spec, root).glob(".*.part"):
            stale.unlink()
        for address, target, sha256 in tqdm(
            files, spec.name, unit="file", leave=False, disable=None
        ):
            if defect(target, sha256):
                download(address, target, sha256)


def _miscount(dataset: Dataset, spec: DatasetSpec) -> str | None:
    for what, expected in spec.counts.items():
        if (found := dataset.counts.get(what)) != expected:
            return f"{found} {what}, not {expected}"
    return None


def _from_loader(spec: DatasetSpec, root: Path, with_splits: bool) -> tuple[Dataset, list[Split]]:
    # PyG is slow to import
    from stillgraph.data.benchmarks.loaded import calling, converting, own_splits

    if spec.problem == FORECAST:
        raise StillgraphError("a loader gives no series; save it as tables, and use dataset=files")
    if spec.loader is None:
        raise StillgraphError(
            "dataset.loader is not set; name a class or a function, such as "
            "torch_geometric.datasets.KarateClub"
        )
    # PyG reuses whatever it once processed in a folder, so other options get another one.
    folder, name = raw_dir(spec, root), loader_name(spec.loader, spec.options)
    folder = folder if name == spec.name else folder / name
    loaded = calling.call_loader(spec.loader, spec.options, folder)
    dataset = converting.as_dataset(loaded.graphs, spec)
    if miscount := _miscount(dataset, spec):
        raise StillgraphError(f"{spec.name} has {miscount}; mend the loader or dataset.counts")
    return dataset, own_splits.own_splits(loaded, dataset, spec) if with_splits else []


def _own_files(spec: DatasetSpec) -> tuple[Dataset, list[Split]]:
    # pandas is slow to import
    from stillgraph.data.benchmarks.own_files import read_own_files
    from stillgraph.data.benchmarks.own_series import read_own_series

    if spec.problem == FORECAST:
        holdout = read_own_series(spec)
        return holdout.dataset, [holdout.split]
    reading, splits = read_own_files(spec)
    return reading.dataset, splits


def _raw_files(spec: DatasetSpec, root: Path) -> list[Path]:
    return [
        _raw_path(spec, root, path) for source in spec.sources.values() for path in source.files
    ]


def _raw_path(spec: DatasetSpec, root: Path, upstream: str) -> Path:
    return raw_dir(spec, root) / Path(upstream).name
