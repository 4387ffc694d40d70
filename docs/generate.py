"""Write the reference pages from the commands' parsers and from the docstrings: `make docs`."""

import inspect
import re
from argparse import SUPPRESS, Action, ArgumentParser
from collections import defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path
from types import FunctionType
from typing import Any, NamedTuple

from docstring_parser import DocstringParam, numpydoc

import stillgraph
from stillgraph.cli.parsers import all_parsers
from stillgraph.encoders import Mixture
from stillgraph.estimators.base import Estimator

FOLDER = Path(__file__).parent / "reference"
NOTICE = "<!-- `make docs` writes this page. -->"

COMMANDS_INTRODUCTION = "`stillgraph COMMAND --help` prints the same text."
PYTHON_INTRODUCTION = (
    "Import these names from `stillgraph`, and `Mixture` from `stillgraph.encoders`. All else is "
    "internal. `help()` adds examples and explains the attributes, and the "
    "[guide](../own-data/python.md) shows how to start."
)

# The parts of the Python page, and the packages whose public names each holds.
PARTS = {
    "Estimators": ("estimators",),
    "Data": ("data",),
    "Encoders": ("encoders",),
    "Measures and metrics": ("measures", "graph", "tasks"),
    "Errors": ("errors",),
}

# A type that has only these words is left out, since the default and the description show it.
PLAIN_TYPE_WORDS = {"bool", "dict", "float", "int", "list", "None", "or", "RandomState", "str"}


class Entry(NamedTuple):
    """An option or a parameter."""

    name: str
    text: str


class Lists:
    """Writes a page's lists. An entry that the page already has becomes a link to it."""

    def __init__(self) -> None:
        self._headings: dict[Entry, str] = {}

    def write(self, entries: Iterable[Entry], heading: str) -> str:
        lines = []
        repeated = defaultdict(list)
        for entry in entries:
            first = self._headings.setdefault(entry, heading)
            if first == heading or entry.text.startswith("As for"):
                lines.append(f"- `{entry.name}`: {entry.text}")
            else:
                repeated[first].append(f"`{entry.name}`")
        lines += [f"- {', '.join(names)}: see {link(first)}." for first, names in repeated.items()]
        return "\n".join(lines)


def link(heading: str) -> str:
    anchor = re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-")
    return f"[{heading}](#{anchor})"


def one_line(text: str | None) -> str:
    return " ".join((text or "").split())


def page(title: str, blocks: Iterable[str]) -> str:
    return "\n\n".join([NOTICE, f"# {title}", *filter(None, blocks)]) + "\n"


def command_blocks() -> Iterator[str]:
    parsers = all_parsers()
    groups = {command: option_groups(parser) for command, parser in parsers.items()}
    every = [group for own in groups.values() for group in own.items()]
    shared = {
        title: entries for title, entries in every if title and every.count((title, entries)) > 1
    }
    headings = {title: f"Options: {title.partition(' (')[0]}" for title in shared}
    lists = Lists()

    yield COMMANDS_INTRODUCTION
    yield ", ".join(map(link, parsers))
    for command, parser in parsers.items():
        yield f"## {command}"
        yield one_line(parser.description)
        links = []
        for title, entries in groups[command].items():
            if shared.get(title) == entries:
                links.append(link(headings[title]))
            else:
                yield title and f"{title.capitalize()}:"
                yield lists.write(entries, command)
        if links:
            yield f"See also {', '.join(links)}."
    for title, entries in shared.items():
        yield f"## {headings[title]}"
        remark = title.partition(" (")[2].removesuffix(")")
        yield remark and f"{remark[0].upper()}{remark[1:]}."
        yield lists.write(entries, headings[title])


def option_groups(parser: ArgumentParser) -> dict[str, list[Entry]]:
    """By title, which is empty for ungrouped arguments. argparse has no public way to list them."""
    groups = defaultdict(list)
    for group in parser._action_groups:
        ungrouped = group in (parser._positionals, parser._optionals)
        for action in group._group_actions:
            if action.dest != "help" and action.help != SUPPRESS:
                text = one_line((action.help or "") % vars(action)).replace("<", r"\<")
                groups["" if ungrouped else str(group.title)].append(Entry(usage(action), text))
    return groups


def usage(action: Action) -> str:
    if action.nargs == 0:
        return ", ".join(action.option_strings)
    value = str(action.metavar or "|".join(action.choices or ()) or action.dest.upper())
    if action.nargs in ("*", "+"):
        value += "..."
    if action.option_strings:
        return f"{', '.join(action.option_strings)} {value}"
    return value if action.nargs in (None, "+") else f"[{value}]"


def python_blocks() -> Iterator[str]:
    part_of = {package: title for title, packages in PARTS.items() for package in packages}
    parts: dict[str, list[Any]] = {title: [] for title in PARTS}
    for public in [*(getattr(stillgraph, name) for name in stillgraph.__all__), Mixture]:
        parts[part_of[public.__module__.split(".")[1]]].append(public)
    lists = Lists()

    yield PYTHON_INTRODUCTION
    for title, members in parts.items():
        yield f"## {title}"
        for public in members:
            yield f"### {public.__name__}"
            yield from described(public, public.__name__, lists)
        for owners, methods in methods_by_owners(members).items():
            heading = f"Methods of {owners}"
            yield f"### {heading}"
            for method in methods:
                yield from described(method, heading, lists)


def methods_by_owners(members: list[Any]) -> dict[str, list[FunctionType]]:
    """The estimators' documented methods, by the names of the classes that share them."""
    estimators = [one for one in members if inspect.isclass(one) and issubclass(one, Estimator)]
    owners = defaultdict(list)
    for estimator in estimators:
        for name, method in inspect.getmembers(estimator, inspect.isfunction):
            ours = method.__module__.startswith("stillgraph.")
            if ours and method.__doc__ and not name.startswith("_"):
                owners[method].append(estimator.__name__)
    methods = defaultdict(list)
    for method, names in sorted(owners.items(), key=lambda item: (-len(item[1]), item[1])):
        everyone = len(names) == len(estimators)
        methods["all estimators" if everyone else ", ".join(names)].append(method)
    return methods


def described(public: Any, heading: str, lists: Lists) -> Iterator[str]:
    source = inspect.cleandoc(public.__doc__)
    docstring = numpydoc.parse(source)
    yield signature(public)
    yield (docstring.description or "").strip()
    entries = [entry_of(one, source) for one in docstring.params if one.args[0] == "param"]
    yield lists.write([entry for entry in entries if entry.text], heading)
    attributes = [f"`{one.arg_name}`" for one in docstring.params if one.args[0] == "attribute"]
    if attributes:
        yield f"Attributes: {', '.join(attributes)}."
    for result in docstring.many_returns:
        if result.type_name != "self":
            yield one_line(f"Returns *{result.type_name}*. {result.description or ''}")


def signature(public: Any) -> str:
    """As a call, with the defaults and without annotations. Empty for a class without arguments."""
    if inspect.isclass(public) and not inspect.isfunction(public.__init__):
        return ""
    parameters = [
        parameter.replace(annotation=parameter.empty)
        for parameter in inspect.signature(public).parameters.values()
        if parameter.name != "self"
    ]
    return f"**`{public.__name__}`**`{inspect.Signature(parameters)}`"


def entry_of(parameter: DocstringParam, source: str) -> Entry:
    kind = parameter.type_name or ""
    text = one_line(parameter.description)
    if set(re.findall(r"\w+", kind)) - PLAIN_TYPE_WORDS:
        text = f"*{kind}*. {text}".strip()
    # The library also guesses defaults from the description, and those are often wrong.
    if f"default={parameter.default}" in source:
        text += f" The default is `{parameter.default}`."
    return Entry(parameter.arg_name, text)


def pages() -> dict[Path, str]:
    return {
        FOLDER / "commands.md": page("Commands", command_blocks()),
        FOLDER / "python.md": page("Python reference", python_blocks()),
    }


if __name__ == "__main__":
    for path, text in pages().items():
        path.write_text(text, encoding="utf-8")
