"""The one gate for stored configs. A result may come from anyone, so it is only data: it runs no
code that the user has not named, and chooses no download."""

import re
import shlex
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import cast

from omegaconf import OmegaConf
from omegaconf.errors import OmegaConfBaseException

from stillgraph.addresses import (
    MissingPassword,
    concealed,
    learn_passwords,
    masked,
    revealed,
)
from stillgraph.data.benchmarks.catalog import (
    DatasetSpec,
    dataset_names,
    loader_name,
    own_dataset_names,
)
from stillgraph.data.benchmarks.download import defect
from stillgraph.data.benchmarks.store import raw_dir
from stillgraph.data.conf_folder import extended, own_conf_dir
from stillgraph.errors import StillgraphError
from stillgraph.evaluation.candidate import Candidate
from stillgraph.experiments.functions import function_paths
from stillgraph.experiments.overrides import concealed_command
from stillgraph.experiments.selection import Selection
from stillgraph.files import Json
from stillgraph.models.catalog import BASELINES, ENCODERS

_DEFAULT_DATA_DIR = Path("data")
_PYG_DATASET = re.compile(r"torch_geometric\.datasets\.[A-Z]\w*")
# The options that say where to read. The last four name something on Hugging Face's hub.
_PLACE_KEY = re.compile(
    r"(.*_)?(root|dir|directory|folder|path|file|filename|url|uri)s?"
    r"|(model|tokenizer|dataset)_name|load_dataset_kwargs",
    re.IGNORECASE,
)
_PLAIN_VALUE = re.compile(r"(\w[\w .+-]*)?")
_FOLDER_NAME = re.compile(r"(?!\.+$)[^/\\:\x00-\x1f]+")


class Refused(StillgraphError):
    """The config may be sound, but it asks for something that the user has not granted."""


@dataclass(frozen=True)
class Gate:
    """What the user has granted on the command line."""

    imports: Collection[str] = ()
    data_dir: Path | None = None  # in place of the stored one

    def admit(self, config: Json, candidates: Sequence[Candidate] = ()) -> Json:
        """The config to work with, for a command that builds its model or these candidates."""
        try:
            models = [(config["model"]["encoder"], config["model"])]
            models += [(candidate.encoder, candidate.params) for candidate in candidates]
            classes = [path for model in models for path in _code_of(*model)]
            functions = function_paths(config, [params for _, params in models])
            config = self._admit(config, [*classes, *functions])
        except (AttributeError, LookupError, TypeError) as error:
            raise _damaged(error) from None
        _check_passwords([params for _, params in models])
        return config

    def admit_data(self, config: Json) -> Json:
        """The config to work with, for a command that only loads its dataset."""
        try:
            return self._admit(config, [])
        except (AttributeError, LookupError, TypeError) as error:
            raise _damaged(error) from None

    def admit_selection(self, selection: Selection) -> Selection:
        config = self.admit(selection.config, selection.candidates)
        choices = [
            replace(choice, candidate=concealed_candidate(choice.candidate))
            for choice in selection.choices
        ]
        names = (selection.config["dataset"]["name"], config["dataset"]["name"])
        study = replace(selection.study, name=selection.study.name.replace(*names))
        command = concealed_command(selection.command)
        return replace(selection, config=config, choices=choices, study=study, command=command)

    def _admit(self, config: Json, model_code: list[str]) -> Json:
        config = concealed_config(config)
        spec = DatasetSpec.from_dict(config["dataset"])
        if not _FOLDER_NAME.fullmatch(spec.name):
            raise Refused(
                f"the stored dataset's name, {spec.name!r}, is no plain folder name; run the study "
                "again with another dataset.name"
            )
        of_pyg = spec.loader is not None and bool(_PYG_DATASET.fullmatch(spec.loader))
        self.check_named(
            model_code if of_pyg or spec.loader is None else [spec.loader, *model_code]
        )
        if of_pyg and spec.loader not in self.imports:
            self._check_places(spec, Path(config["data_dir"]))
        if self.data_dir is not None:
            config["data_dir"] = str(self.data_dir)
        _check_downloads(spec, Path(config["data_dir"]))
        _learn_from_own_conf(config["dataset"])
        _check_passwords(spec.options)
        return config

    def check_named(self, paths: Iterable[str]) -> None:
        if unnamed := [path for path in dict.fromkeys(paths) if path not in self.imports]:
            raise Refused(
                f"the stored config names code, which runs only with {_flags(unnamed)}; add that "
                "if you trust the code and the config"
            )

    def _check_places(self, spec: DatasetSpec, data_dir: Path) -> None:
        """PyG unpickles what it finds, so to choose where it reads is to choose code."""
        flag = _flags([str(spec.loader)])
        for key, value in spec.options.items():
            if _names_a_place({key: value}):
                raise Refused(
                    f"the stored option {key!r} may choose where PyG reads, so the dataset loads "
                    f"only with {flag}; add that if you trust the config"
                )
        if self.data_dir is None and data_dir != _DEFAULT_DATA_DIR:
            raise Refused(
                f"the stored config has PyG read from {str(data_dir)!r}; name the folder yourself "
                f"with --data-dir, or add {flag} if you trust the config"
            )


def concealed_config(config: Json) -> Json:
    """A config that was stored with its passwords may have them in its dataset's name too."""
    hidden = concealed(config, "")
    dataset = hidden["dataset"]
    if dataset.get("loader") and dataset["options"] != config["dataset"]["options"]:
        bare = loader_name(dataset["loader"], {})
        if dataset["name"].startswith(f"{bare}-"):
            dataset["name"] = loader_name(dataset["loader"], dataset["options"])
    return hidden


def concealed_candidate(candidate: Candidate) -> Candidate:
    return replace(candidate, params=concealed(candidate.params, "model"))


def _code_of(encoder: str, params: Json) -> list[str]:
    if encoder == "torch":
        return [params["module"]]
    return [] if encoder in ENCODERS or encoder in BASELINES else [encoder]


def _flags(paths: list[str]) -> str:
    """On one line and safe to paste, whatever the paths hold."""
    words = (path if path.isprintable() else ascii(path) for path in paths)
    return " ".join(f"--import {shlex.quote(word)}" for word in words)


def _names_a_place(value: object) -> bool:
    if isinstance(value, dict):
        return any(_PLACE_KEY.fullmatch(str(k)) or _names_a_place(v) for k, v in value.items())
    if isinstance(value, list):
        return any(map(_names_a_place, value))
    return isinstance(value, str) and not _PLAIN_VALUE.fullmatch(value)


def _check_downloads(spec: DatasetSpec, root: Path) -> None:
    """A missing file is fetched only as one of this machine's configs would fetch it."""
    local: list[Json] | None = None
    for folder, source in spec.sources.items():
        for path, sha256 in source.files.items():
            if not defect(file := raw_dir(spec, root) / Path(path).name, sha256):
                continue
            local = local or [dataset.get("sources") or {} for dataset in _local_datasets()]
            if not any(
                masked(own.get("url")) == masked(source.url)
                and (path, sha256) in own.get("files", {}).items()
                for own in (sources.get(folder, {}) for sources in local)
            ):
                raise Refused(
                    f"{str(file)!r} is missing or damaged, and no dataset config here has its "
                    "stored source, so it is not downloaded; put the dataset's config in "
                    "conf/dataset/, or give the data with --data-dir"
                )


def _local_datasets() -> Iterator[Json]:
    """The packaged configs and the user's own, with any environment variable filled in."""
    for name in dataset_names() + own_dataset_names():
        with suppress(StillgraphError):  # a broken file is reported by the command that uses it
            given = extended(own_conf_dir(), "dataset", name)
            dataset = {k: v for k, v in given.items() if k in ("loader", "options", "sources")}
            with suppress(OmegaConfBaseException):
                config = OmegaConf.create({"dataset": dataset})
                OmegaConf.resolve(config)
                dataset = cast(Json, OmegaConf.to_container(config.dataset))
            yield dataset


def _learn_from_own_conf(dataset: Json) -> None:
    """Take the passwords from the user's config of this dataset. Only numbers and flags may differ
    from it, or the stored config could send a password to another host."""
    with suppress(MissingPassword):
        revealed(dataset)
        return
    for own in _local_datasets():
        if _destination(own) == _destination(dataset):
            learn_passwords(dataset, own)


def _destination(dataset: Json) -> object:
    options = masked(dataset.get("options") or {})
    texts = {
        key: value
        for key, value in options.items()
        if not isinstance(value, int | float) or str(key).lower().endswith("port")
    }
    return dataset.get("loader"), texts, masked(dataset.get("sources") or {})


def _check_passwords(arguments: object) -> None:
    try:
        revealed(arguments)
    except MissingPassword as error:
        raise Refused(str(error)) from None


def _damaged(error: Exception) -> StillgraphError:
    return StillgraphError(
        f"the stored config is damaged ({type(error).__name__}: {error}); run its command again"
    )
