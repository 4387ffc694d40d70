"""Which of stillgraph's source files a result depends on, found by following their imports."""

import ast
import hashlib
from collections.abc import Collection, Iterable, Iterator
from functools import cache
from pathlib import Path
from typing import NamedTuple

from stillgraph.files import PACKAGE

# Each name is a module or a whole package below `stillgraph`. No other table names modules, and
# a module that is not listed here counts as soon as one that counts imports it.
MODULES = {
    # Where the work starts.
    "jobs": ("experiments.launching.jobs", "experiments.launching.sweeper", "resources", "seeding"),
    "estimators": ("estimators",),
    "fetching": ("cli.fetch", "cli.split"),
    "reporting": ("cli.report", "report.overview"),
    # The content of what they read is hashed. For the user's data, nothing else is.
    "readers": ("data.benchmarks", "data.conf_folder", "data.own"),
    "own_readers": ("data.benchmarks.loaded", "data.own.database", "data.own.reading"),
    # A report only reads what they stored.
    "fitting": (
        "calibration",
        "drift",
        "encoders",
        "estimators",
        "explain",
        "models",
        "persistence",
    ),
    # What fits a model of the catalogue, beside the module or package of its class.
    "auto": ("models.auto", "encoders.views"),
    "links": ("data.link_dataset",),
    # What describes and fits the rows of a database, whatever the model.
    "databases": ("encoders.history", "models.history"),
    "auto_forecast": ("models.forecasts",),
    "dyngesn": ("models.forecasts",),
    # Their modules are found as the program runs, and so no import names them.
    "plug_ins": ("encoders.views.families", "tasks.metrics"),
    # None of these can change a number.
    "plumbing": (
        "addresses",
        "errors",
        "experiments.failures",
        "experiments.launching.cluster",
        "experiments.launching.dumps",
        "experiments.overrides",
        "experiments.progress",
        "experiments.provenance",
        "experiments.sqlite",
        "experiments.study.claims",
        "experiments.study.plots",
        "experiments.study.storage",
        "experiments.tracking",
        "experiments.workspace",
        "files",
        "migrations",
        "outputs",
    ),
}


class Import(NamedTuple):
    module: str  # below `stillgraph`, which itself is ""
    name: str = "*"


def shared_files() -> frozenset[Path]:
    """What every model's trials and scores depend on."""
    skipped = (*MODULES["plumbing"], *MODULES["readers"], *MODULES["estimators"], *_models())
    return _closure(_whole(MODULES["jobs"]), (*skipped, *MODULES["databases"]))


def database_files() -> frozenset[Path]:
    """What a database adds to `shared_files`."""
    return _closure(_whole(MODULES["databases"]), MODULES["plumbing"], shared_files())


def model_files(name: str, kind: type) -> frozenset[Path]:
    """What a model of the catalogue adds to `shared_files`, with the other models that it uses."""
    return _closure(
        _whole([_home(kind), *MODULES.get(name, ())]), MODULES["plumbing"], shared_files()
    )


def files_used_by(module: str, sources: Iterable[Path]) -> frozenset[Path]:
    """What the user's `sources` import beyond `shared_files`. `module` defines their class."""
    imports = [] if (own := _below(module)) is None else [Import(own)]
    for source in sources:
        if b"stillgraph" in (content := source.read_bytes()):
            imports += _users_imports(content)
    return _closure(tuple(imports), MODULES["plumbing"], shared_files())


def estimator_files() -> frozenset[Path]:
    """What `fit` depends on."""
    return _closure(_whole(MODULES["estimators"]), MODULES["plumbing"])


def reader_files() -> frozenset[Path]:
    """What reads and splits the packaged datasets."""
    return _closure(_whole(MODULES["fetching"]), (*MODULES["plumbing"], *MODULES["own_readers"]))


def report_files() -> frozenset[Path]:
    """What writes the report, with the templates and tables that lie beside that code."""
    skipped = (*MODULES["plumbing"], *MODULES["readers"], *MODULES["fitting"])
    code = _closure(_whole(MODULES["reporting"]), skipped)
    beside = (file for folder in {path.parent for path in code} for file in folder.iterdir())
    return code | {file for file in beside if file.suffix in (".csv", ".html")}


@cache  # as the imported code is, for the process's life
def digest(files: frozenset[Path]) -> str:
    sha = hashlib.sha256()
    for name, file in sorted((file.relative_to(PACKAGE).as_posix(), file) for file in files):
        sha.update(name.encode() + _content(file))
    return sha.hexdigest()


def file_of(module: str) -> Path | None:
    path = PACKAGE.joinpath(*module.split("."))
    return next((f for f in (path / "__init__.py", path.with_suffix(".py")) if f.is_file()), None)


def _models() -> list[str]:
    from stillgraph.models.catalog import BASELINES, ENCODERS  # it imports torch

    homes = {_home(kind) for kind in (ENCODERS | BASELINES).values()}
    return sorted(homes | {*MODULES["auto"], *MODULES["dyngesn"]})


def _home(kind: type) -> str:
    """A model's module, or its package if it has one of its own, as `models.trained` is."""
    return ".".join(kind.__module__.split(".")[1:3])


def _whole(names: Iterable[str]) -> tuple[Import, ...]:
    return tuple(Import(module) for name in names for module in _modules_in(name))


@cache
def _modules_in(name: str) -> list[str]:
    files = PACKAGE.joinpath(*name.split(".")).rglob("*.py")
    inner = (".".join(file.relative_to(PACKAGE).with_suffix("").parts) for file in files)
    return sorted({name, *(module.removesuffix(".__init__") for module in inner)})


@cache
def _closure(
    roots: tuple[Import, ...], skipped: Collection[str], known: frozenset[Path] = frozenset()
) -> frozenset[Path]:
    """The files that `roots` lead to, without entering `skipped` modules or `known` files."""
    files, seen, pending = set(), set(), list(roots)
    prefixes = tuple(f"{name}." for name in skipped)
    while pending:
        if (wanted := pending.pop()) in seen:
            continue
        seen.add(wanted)
        if f"{wanted.module}.".startswith(prefixes) or not (file := file_of(wanted.module)):
            continue
        inner = f"{wanted.module}.{wanted.name}".lstrip(".")
        if file.name == "__init__.py" and file_of(inner):
            pending.append(Import(inner))
            continue
        files.add(file)
        if file.name == "__init__.py":
            pending += _through_package(file, wanted.name)
        elif file not in known:
            pending += _imports(file)
    return frozenset(files - known)


def _through_package(file: Path, name: str) -> list[Import]:
    """A name that a package only passes on leads to its own module, and not to all the others."""
    offered = [found for node in ast.walk(ast.parse(_content(file))) for found in _named(node)]
    return [found for found in offered if found.name == name] or offered


@cache
def _imports(file: Path) -> list[Import]:
    content = _content(file)
    found = [found for node in _statements(ast.parse(content)) for found in _named(node)]
    loaded = [name for name in MODULES["plug_ins"] if f'"stillgraph.{name}"'.encode() in content]
    return [*found, *_whole(loaded)]


def _statements(node: ast.AST) -> Iterator[ast.AST]:
    """All that can run, inside functions too. It is much quicker than a walk over expressions."""
    for_types = isinstance(node, ast.If) and getattr(node.test, "id", "") == "TYPE_CHECKING"
    blocks = ("orelse",) if for_types else ("body", "orelse", "handlers", "finalbody", "cases")
    for block in blocks:
        for statement in getattr(node, block, ()):
            yield statement
            yield from _statements(statement)


def _named(node: ast.AST) -> list[Import]:
    if isinstance(node, ast.Import):
        modules = (_below(alias.name) for alias in node.names)
        return [Import(module) for module in modules if module is not None]
    if isinstance(node, ast.ImportFrom) and not node.level:
        module = _below(node.module or "")
        return [] if module is None else [Import(module, alias.name) for alias in node.names]
    return []


def _users_imports(content: bytes) -> list[Import]:
    """After `import stillgraph`, only the attributes that are read count, if they can be told."""
    try:
        nodes = list(ast.walk(ast.parse(content)))
    except (SyntaxError, ValueError):  # such a file is not run, so it imports nothing
        return []
    aliases = [alias for node in nodes if isinstance(node, ast.Import) for alias in node.names]
    bound = {alias.asname or "stillgraph" for alias in aliases if _below(alias.name) == ""}
    if any(_below(alias.name) and not alias.asname for alias in aliases):
        bound.add("stillgraph")
    read = {node.value: node.attr for node in nodes if isinstance(node, ast.Attribute)}
    uses = [node for node in nodes if isinstance(node, ast.Name) and node.id in bound]
    direct = [found for node in nodes for found in _named(node)]
    plain = [found for found in direct if found != Import("") or not uses]
    return plain + [Import("", read.get(use, "*")) for use in uses]


def _below(module: str) -> str | None:
    package, _, rest = module.partition(".")
    return rest if package == "stillgraph" else None


@cache
def _content(file: Path) -> bytes:
    return file.read_bytes()
