"""The text of a source file without its passwords. A file that has none stays as it is."""

import ast
import re
from collections.abc import Iterator
from itertools import accumulate

import yaml

from stillgraph.addresses import is_secret_key, masked, passwords_in, scrubbed, without_passwords
from stillgraph.data.conf_folder import parse_yaml

_HIDDEN = "***"
_KEY_AND_VALUE = re.compile(r"([\w.-]+)[ \t]*[:=][ \t]*(?=\S)")


def redacted_yaml(text: str) -> str:
    values = parse_yaml(text, "a config")
    if passwords_in(values):  # Hydra reads the comment that names the package
        header = re.findall(r"^# *@package .*\n", text, re.MULTILINE)
        text = "".join(header) + yaml.safe_dump(masked(values), sort_keys=False)
    return _redacted_text(text)


def redacted_python(text: str) -> str:
    """It hides a string that a name such as `api_key` is given, and a password within a string."""
    tree, content = ast.parse(text), text.encode()
    changes = {
        node: repr(_HIDDEN)
        for name, node in _named_values(tree)
        if is_secret_key(name) and _is_text(node)
    }
    for node in _strings(tree):
        if isinstance(node, ast.Constant) and passwords_in(node.value):
            changes.setdefault(node, repr(masked(node.value)))
        elif isinstance(node, ast.JoinedStr):
            hidden = ast.JoinedStr([_masked_piece(piece) for piece in node.values])
            if ast.dump(hidden) != ast.dump(node):
                changes.setdefault(node, ast.unparse(hidden))

    starts = [0, *accumulate(map(len, content.splitlines(keepends=True)))]
    # From the end, so that the places of the others hold.
    for node in sorted(changes, key=lambda n: (-n.lineno, -n.col_offset)):
        assert node.end_lineno is not None
        assert node.end_col_offset is not None
        start = starts[node.lineno - 1] + node.col_offset
        end = starts[node.end_lineno - 1] + node.end_col_offset
        content = content[:start] + changes[node].encode() + content[end:]
    return _redacted_text(content.decode())


def _strings(node: ast.AST) -> Iterator[ast.expr]:
    """The constants and the f-strings, whose own pieces have no place in the text."""
    if isinstance(node, ast.Constant | ast.JoinedStr):
        yield node
    else:
        for child in ast.iter_child_nodes(node):
            yield from _strings(child)


def _masked_piece(piece: ast.expr) -> ast.expr:
    return ast.Constant(masked(piece.value)) if isinstance(piece, ast.Constant) else piece


def _is_text(node: ast.expr) -> bool:
    return isinstance(node, ast.Constant) and isinstance(node.value, str) and node.value != ""


def _named_values(tree: ast.AST) -> Iterator[tuple[str, ast.expr]]:
    """Each value that is assigned, passed by keyword, stored under a key, or a default."""
    for node in ast.walk(tree):
        match node:
            case ast.Assign(targets=targets, value=value):
                yield from ((ast.unparse(target), value) for target in targets)
            case ast.AnnAssign(target=target, value=ast.expr() as value):
                yield ast.unparse(target), value
            case ast.keyword(arg=str(name), value=value):
                yield name, value
            case ast.Dict(keys=keys, values=values):
                yield from ((ast.unparse(k), v) for k, v in zip(keys, values, strict=True) if k)
            case ast.Call(args=[ast.Constant(value=str(name)), value]):  # getenv("TOKEN", default)
                yield name, value
            case ast.arguments():
                names = [argument.arg for argument in (*node.posonlyargs, *node.args)]
                yield from zip(reversed(names), reversed(node.defaults), strict=False)
                by_keyword = zip(node.kwonlyargs, node.kw_defaults, strict=True)
                yield from ((argument.arg, value) for argument, value in by_keyword if value)


def _redacted_text(text: str) -> str:
    """What no parser shows: comments, addresses, and passwords that this process knows."""
    return scrubbed(without_passwords(re.sub(r"(?<!\S)#.*", _redacted_comment, text)))


def _redacted_comment(comment: re.Match[str]) -> str:
    for found in _KEY_AND_VALUE.finditer(comment[0]):
        if is_secret_key(found[1]):
            return comment[0][: found.end()] + _HIDDEN
    return comment[0]
