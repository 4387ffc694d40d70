"""What the result of a pipeline's stage depends on, as a few hashes that DVC can watch.

They hold no path, thread count or time, so every clone of a project gets the same bytes.
"""

import argparse
import json
from collections.abc import Collection, Iterator
from dataclasses import asdict, dataclass, field, replace
from itertools import product
from pathlib import Path
from typing import cast

from hydra import compose, initialize_config_dir
from hydra.core.hydra_config import HydraConfig
from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.errors import HydraException
from omegaconf import DictConfig, OmegaConf
from omegaconf.errors import OmegaConfBaseException

from stillgraph.data.benchmarks.catalog import DatasetSpec, find_spec
from stillgraph.data.benchmarks.store import content_fingerprint, splits_path
from stillgraph.data.conf_folder import GROUPS, dataset_names
from stillgraph.errors import StillgraphError
from stillgraph.evaluation.candidate import Candidate
from stillgraph.experiments import code, functions, provenance
from stillgraph.experiments.launching import launch
from stillgraph.experiments.launching.quoting import quote_where_needed
from stillgraph.experiments.workspace import workspace
from stillgraph.files import Json, conf_dir

_READING = ("numpy", "scipy", "scikit-learn", "pandas", "pyarrow", "rdkit")
_DRAWING = ("numpy", "scipy", "matplotlib", "jinja2")
_INCIDENTAL = ("data_dir", "mlflow_experiment", "own_files", "threads")
_DESCRIBING = ("metric", "published", "title")  # keys of a dataset that no reader uses
_SPLITTING = ("n_splits", "percents", "split_seed", "splits")
_CODE_KEYS = ("encoder", "module")
# Each value of these may bring other files, code or data. So may any key of `dataset`.
_CHOOSING = (*GROUPS, "model.encoder", "model.module", "own_files", *functions.KEYS)


@dataclass(frozen=True)
class Fingerprint:
    """A stage that sweeps over models or datasets has an entry for each in the lists."""

    config: list[str]
    code: list[str]
    versions: dict[str, str]
    data: list[str] = field(default_factory=list)  # the content of the user's own datasets
    imports: list[str] = field(default_factory=list)  # the user's code that the config names

    def text(self) -> str:
        return json.dumps(asdict(self), indent=2, sort_keys=True) + "\n"


class Fingerprinter:
    """It reads each of the user's datasets only once for all stages."""

    def __init__(self) -> None:
        launch.register(studies=False)
        self._contents: dict[str, str] = {}

    def fetch(self, specs: list[DatasetSpec], data_dir: Path) -> Fingerprint:
        blank = DatasetSpec("", "", "", splits="stratified")
        unsplit = {key: getattr(blank, key) for key in _SPLITTING}
        return self.split([replace(spec, **unsplit) for spec in specs], data_dir)

    def split(self, specs: list[DatasetSpec], data_dir: Path) -> Fingerprint:
        return Fingerprint(
            config=[provenance.hashed(_without(asdict(spec), _DESCRIBING)) for spec in specs],
            code=[code.digest(code.reader_files())],
            versions=provenance.installed_versions(_READING),
            data=[content for spec in specs for content in self._content(spec, data_dir)],
        )

    def job(self, command: str, arguments: list[str], others: Collection[Path]) -> Fingerprint:
        """For `run` and `search`. `others` are the stage's other dependencies."""
        found = Fingerprint([], [], provenance.computing_versions())
        for values in _configs(command, arguments):
            spec, data_dir = DatasetSpec.from_dict(values["dataset"]), Path(values["data_dir"])
            found.config.append(provenance.hashed(_without(values, _INCIDENTAL)))
            found.data.extend(self._content(spec, data_dir))
            # Otherwise the stages before this one notice what a changed reader does to the data.
            if splits_path(spec, data_dir).parent.resolve() not in others:
                found.code.append(code.digest(code.reader_files()))
                found.versions.update(provenance.installed_versions(_READING))
            model = values["model"] | dict(_code_keys(values["model"]["budgets"]))
            named = functions.function_paths(values, [(model["budgets"] or {}).get("space", {})])
            found.code.append(_model_code(model, values["own_files"], spec.reader, named))
            paths = [spec.loader, *(model.get(key) for key in _code_keys_of(model)), *named]
            found.imports.extend(path for path in paths if path and "." in path)
        return found

    def report(self) -> Fingerprint:
        """A report shows the packaged datasets' titles and published scores."""
        specs = [asdict(find_spec(name)) for name in dataset_names()]
        return Fingerprint(
            config=[provenance.hashed([[spec[key] for key in _DESCRIBING] for spec in specs])],
            code=[code.digest(code.report_files())],
            versions=provenance.installed_versions(_DRAWING),
        )

    def _content(self, spec: DatasetSpec, data_dir: Path) -> list[str]:
        """A packaged dataset needs none, since its config pins its files."""
        if spec.reader not in ("files", "pyg"):
            return []
        own_splits = spec.splits in ("default", "published")
        key = provenance.hashed([_without(asdict(spec), _DESCRIBING + _SPLITTING), own_splits])
        if key not in self._contents:
            # A temporary experiment lets a loader download into the real workspace.
            self._contents[key] = content_fingerprint(spec, workspace() / data_dir)
        return [self._contents[key]]


def _model_code(model: Json, own_files: str | None, reader: str, named: dict[str, str]) -> str:
    for key in _code_keys_of(model):
        if model.get(key) in (None, "???"):
            raise StillgraphError(f"model.{key} is missing; give it in the model's file in conf/")
    candidate = Candidate(model["encoder"], model, (), False)
    own = functions.imported_functions(named)
    return provenance.model_fingerprint(candidate, own_files, reader, *own)


def _code_keys_of(model: Json) -> tuple[str, ...]:
    return _CODE_KEYS if model["encoder"] == "torch" else _CODE_KEYS[:1]


def _code_keys(budget: object) -> Iterator[tuple[str, str]]:
    """A budget may fix the model's class, as it may any other key."""
    for key, value in budget.items() if isinstance(budget, dict) else ():
        if key in _CODE_KEYS and isinstance(value, str):
            yield key, value
        yield from _code_keys(value)


def _configs(command: str, arguments: list[str]) -> list[Json]:
    """The command's config as Hydra composes it, once for each model and dataset that it sweeps."""
    lines = _overrides(arguments)
    try:
        with initialize_config_dir(str(conf_dir())):
            return [
                _values(config) for point in _points(lines) for config in _swept(command, point)
            ]
    except (HydraException, OmegaConfBaseException) as error:
        raise StillgraphError(launch.explain(error, command)) from error


def _overrides(arguments: list[str]) -> list[str]:
    parser = argparse.ArgumentParser(add_help=False, allow_abbrev=False)
    parser.add_argument("-m", "--multirun", action="store_true")
    parser.add_argument("-cd", "--config-dir", type=Path)
    flags, words = parser.parse_known_args(arguments)
    for word in words:
        if word.startswith("-"):
            raise StillgraphError(f"a stage cannot take {word}; remove it from params.yaml")
    if flags.config_dir:
        words.append(f"hydra.searchpath=['file://{flags.config_dir.absolute()}']")
    return [quote_where_needed(word) for word in words]


def _points(lines: list[str]) -> Iterator[list[str]]:
    """Overrides without sweeps. Other keys than `_CHOOSING` take only their first value, since
    the sweep's own text is watched, in the stage's command or in its config."""
    choices = []
    for line, override in zip(lines, OverridesParser.create().parse_overrides(lines), strict=True):
        if not override.is_sweep_override():
            choices.append([line])
        elif override.is_discrete_sweep():
            key, values = line.partition("=")[0], list(override.sweep_string_iterator())
            if not _chooses(key):
                key, values = f"++{key.lstrip('+')}", values[:1]
            choices.append([f"{key}={value}" for value in values])
    return (list(point) for point in product(*choices))


def _chooses(key: str) -> bool:
    key = key.lstrip("+").partition("@")[0]
    return key in _CHOOSING or key.startswith("dataset.")


def _swept(command: str, lines: list[str]) -> list[DictConfig]:
    """An overlay may sweep too, in `hydra.sweeper.params`. The command line wins over it."""
    config = compose(command, lines, return_hydra_config=True)
    params = config.hydra.sweeper.get("params") or {}
    swept = [f"{key}={value}" for key, value in params.items() if _chooses(key)]
    if not swept:
        return [config]
    return [compose(command, [*p, *lines], return_hydra_config=True) for p in _points(swept)]


def _values(config: DictConfig) -> Json:
    """The job's keys, with only the budget in use, and those of Hydra's that shape the result."""
    before = HydraConfig.instance().cfg
    HydraConfig.instance().set_config(config)  # for interpolations such as ${hydra:runtime.cwd}
    try:
        own = OmegaConf.masked_copy(config, [str(key) for key in config if key != "hydra"])
        values = cast(Json, OmegaConf.to_container(own, resolve=True))
    finally:
        HydraConfig.instance().cfg = before
    budgets = values["model"].get("budgets", {})
    values["model"]["budgets"] = values["search"] and budgets.get(values["search"]["budget"])
    # These stay unresolved, or they would hold the number of cores and the time.
    hydra = cast(Json, OmegaConf.to_container(config.hydra))
    values["hydra"] = {
        "sweeper": _without(hydra["sweeper"], ["storage"]),
        "launcher": hydra["launcher"].get("_target_"),
        "subdir": hydra["sweep"]["subdir"],
    }
    return values


def _without(values: Json, keys: Collection[str]) -> Json:
    return {key: value for key, value in values.items() if key not in keys}
