"""Put the conf/ folder of the current folder on Hydra's search path.

The path is made once, from an absolute folder. Launchers send it to their workers.
"""

import builtins
from pathlib import Path
from typing import cast

import yaml
from hydra.core.config_search_path import ConfigSearchPath
from hydra.core.object_type import ObjectType
from hydra.core.plugins import Plugins
from hydra.plugins.config_source import ConfigResult, ConfigSource
from hydra.plugins.search_path_plugin import SearchPathPlugin
from omegaconf import DictConfig, OmegaConf

from stillgraph.addresses import concealed
from stillgraph.data import conf_folder
from stillgraph.data.benchmarks.catalog import implied_keys, loader_name
from stillgraph.errors import StillgraphError
from stillgraph.experiments._compat import FileConfigSource
from stillgraph.experiments.overrides import STORAGE
from stillgraph.files import Json, conf_dir


def register() -> None:
    for plugin in (AddedFiles, EditedCopies, PackagedFiles, OwnFolder):
        Plugins.instance().register(plugin)
    OmegaConf.register_resolver("loader_name", _loader_name, replace=True)


def _loader_name(loader: str | None, options: object) -> str:
    return loader_name(loader, cast(Json, OmegaConf.to_container(options, resolve=True)))


def _conceal(config: object, file: str) -> None:
    """Hydra dumps what a file says. The file's name keeps its passwords apart from others'."""
    if not isinstance(config, DictConfig):
        return
    values = cast(Json, OmegaConf.to_container(config))
    given = {key: value for key, value in values.items() if key not in ("hydra", "defaults")}
    hydra = values.get("hydra")
    if isinstance(hydra, dict) and isinstance(sweeper := hydra.get("sweeper"), dict):
        given[STORAGE] = sweeper.get("storage")
    for key, value in concealed(given, file.removesuffix(".yaml"), resolved=False).items():
        if repr(value) != repr(given[key]):
            OmegaConf.update(config, key, value, merge=False)


class PackagedFiles(FileConfigSource):
    """In a clone, the user's own files lie among the packaged ones."""

    @staticmethod
    def scheme() -> str:
        return "stillgraph-packaged"

    def load_config(self, config_path: str) -> ConfigResult:
        loaded = super().load_config(config_path)
        _conceal(loaded.config, self._normalize_file_name(config_path))
        return loaded


class OwnFolder(SearchPathPlugin):
    def manipulate_search_path(self, search_path: ConfigSearchPath) -> None:
        folder = conf_folder.own_conf_dir()
        ours = [entry for entry in search_path.get_path() if entry.path.endswith(str(conf_dir()))]
        for entry in ours:
            entry.path = f"{PackagedFiles.scheme()}://{conf_dir()}"
        if ours and folder.is_dir():
            search_path.prepend("conf", f"{EditedCopies.scheme()}://{folder}")
            # Hydra inserts --config-dir before the first provider of this name, so that wins.
            search_path.append("schema", f"{AddedFiles.scheme()}://{folder}")


class AddedFiles(ConfigSource):
    """The user's files with names of their own. Hydra's plain source would offer the whole
    folder, in which another project's `schema.yaml` or `hydra/` could hide ours."""

    @staticmethod
    def scheme() -> str:
        return "stillgraph-added"

    def available(self) -> bool:
        return True

    def is_group(self, config_path: str) -> bool:
        ours = config_path.partition("/")[0] in conf_folder.GROUPS
        return ours and Path(self.path, config_path).is_dir()

    def is_config(self, config_path: str) -> bool:
        return conf_folder.adds(Path(self.path), self._normalize_file_name(config_path))

    def list(self, config_path: str, results_filter: ObjectType | None) -> builtins.list[str]:
        names: builtins.list[str] = []
        for path in Path(self.path, config_path).iterdir():
            self._list_add_result(names, f"{config_path}/{path.name}", path.name, results_filter)
        return sorted(set(names))

    def load_config(self, config_path: str) -> ConfigResult:
        folder, file = Path(self.path), self._normalize_file_name(config_path)
        conf_folder.read_config(folder / file)  # says in one line where the syntax is broken
        text = (folder / file).read_text(encoding="utf-8-sig")
        try:
            config, header = OmegaConf.create(text), self._get_header_dict(text)
        except yaml.MarkedYAMLError as error:  # OmegaConf also refuses a repeated key
            raise StillgraphError(f"{folder / file}: {error.problem}; mend it") from None
        group, _, name = file.removesuffix(".yaml").rpartition("/")
        if group in conf_folder.GROUPS:
            keys = conf_folder.extended(folder, group, name)  # Hydra would follow a loop for ever
            if group == "dataset" and header["package"] is None:
                config.merge_with(implied_keys(name, keys))
        _conceal(config, file)
        return ConfigResult(self.provider, self.full_path(), config, header)


class EditedCopies(AddedFiles):
    """The user's files that take the place of packaged ones."""

    @staticmethod
    def scheme() -> str:
        return "stillgraph-edited"

    def is_group(self, config_path: str) -> bool:
        return False

    def is_config(self, config_path: str) -> bool:
        return conf_folder.replaces(Path(self.path), self._normalize_file_name(config_path))
