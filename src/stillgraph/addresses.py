"""Passwords in addresses and configs.

A config holds a placeholder such as `***MODEL_TOKEN***` for each. The password itself is in the
variable STILLGRAPH_SECRET_MODEL_TOKEN, which workers inherit. A placeholder is named after its
place, and so tells nothing of the password.
"""

import os
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from itertools import count
from typing import Any, TypeVar

from stillgraph.errors import StillgraphError

Value = TypeVar("Value")
_Change = Callable[[str, str], str]  # from a password's name and its text to the new text

PREFIX = "STILLGRAPH_SECRET_"
_PLACEHOLDER = re.compile(r"\*\*\*([A-Z0-9_]+)\*\*\*")
_SECRET_KEY = re.compile(
    r".*(password|passwd|passphrase|secret|(api|secret|access|private)key)|pwd|authorization"
    r"|(.*(access|api|auth|bearer|github|hf|refresh|secret|session))?token"
)
_SWEEP = re.compile(r"(choice|range|interval)\(.*\)")

# A password may itself hold @ or /, so it runs to the last @ before any space.
_BEFORE_HOST = re.compile(r"(://[^:/\s]*):\S*@")
_IN_QUERY = re.compile(r"(?<=[?&])(ssl)?password\\?=[^&\s'\"]*&?", re.IGNORECASE)
# The same in a config, where a user may be a ${...} and a comma may start another address.
_AFTER_USER = re.compile(r"(://(?:\$\{[^}]*\}|[^:/\s])*+:)((?:(?!,[\w+]+://)\S)+)(?=@)")
_NAMED = re.compile(r"(?<![\w.-])([\w-]+)\s*=\s*")  # in a query or a DSN
_NAMED_VALUE = re.compile(r"'(?:\\.|[^'\\])*'|\{[^}]*\}|(?:(?![&;]\s*\w[\w -]*=|;$)\S)+")


class MissingPassword(StillgraphError):
    pass


def without_passwords(text: str) -> str:
    """The text with the password left out of each address in it."""
    return _BEFORE_HOST.sub(r"\1@", _IN_QUERY.sub("", text))


def is_secret_key(key: object) -> bool:
    """Such as `db_password`, `dataset.options.apiKey` or `token`, but not `pad_token`."""
    last = re.split(r"\.|__", str(key))[-1]
    return bool(_SECRET_KEY.fullmatch(re.sub(r"[^a-z0-9]", "", last.lower())))


def concealed(value: Value, place: str, *, resolved: bool = True) -> Value:
    """A copy with a placeholder for each password, which this process and its children can reveal.

    `place` is the value's dotted key. Unless the value is `resolved`, a password with a `${...}`
    is left for later.
    """

    def conceal(name: str, password: str) -> str:
        if _PLACEHOLDER.search(password) and resolved:
            password = password if _PLACEHOLDER.fullmatch(password) else revealed(password)
        if _PLACEHOLDER.fullmatch(password) or (not resolved and "${" in password):
            return password
        if _SWEEP.fullmatch(password):
            raise StillgraphError(
                f"{name.lower()} counts as a password, so it cannot be searched; rename the key"
            )
        os.environ[PREFIX + name] = password
        return f"***{name}***"

    return _changed(value, place, conceal)


def concealed_again(value: Value, place: str) -> Value:
    """`concealed` for what may have been `revealed`. It sets no variable."""
    names = {password: name for name, password in _known().items()}

    def conceal(name: str, password: str) -> str:
        return (
            password if _PLACEHOLDER.fullmatch(password) else f"***{names.get(password, name)}***"
        )

    return _changed(value, place, conceal)


def masked(value: Value, place: str = "") -> Value:
    """A copy with a bare `***` for each password or placeholder, to show or to compare."""
    return _changed(value, place, lambda _name, _password: "***")


def passwords_in(value: object, place: str = "") -> dict[str, str]:
    """Each password or placeholder, by the name of its place."""
    found: dict[str, str] = {}
    _changed(value, place, found.setdefault)
    return found


def revealed(value: Value) -> Value:
    """A copy with the passwords, for the code that needs them. It must never be written."""
    return _each_text(value, lambda text: _PLACEHOLDER.sub(_password_of, text))


def learn_passwords(value: object, twin: object) -> None:
    """Let each unknown placeholder stand for the password in the same place of `twin`."""
    passwords = passwords_in(twin)
    for place, text in passwords_in(value).items():
        placeholder = _PLACEHOLDER.fullmatch(text)
        if placeholder and not _PLACEHOLDER.search(passwords.get(place, text)):
            os.environ.setdefault(PREFIX + placeholder[1], passwords[place])


@contextmanager
def forgetting_passwords() -> Iterator[None]:
    """Passwords that become known in the block are not known after it."""
    before = _known()
    try:
        yield
    finally:
        for name in _known():
            del os.environ[PREFIX + name]
        os.environ.update({PREFIX + name: password for name, password in before.items()})


def scrubbed(message: str) -> str:
    """A message of code that was given passwords, without them."""
    for password in sorted(_known().values(), key=len, reverse=True):
        for spelling in (password, repr(password)[1:-1]):
            pattern = re.escape(spelling)
            message = re.sub(pattern if len(password) > 3 else rf"\b{pattern}\b", "***", message)
    return message


def knows_passwords() -> bool:
    return bool(_known())


def _known() -> dict[str, str]:
    variables = os.environ.items()
    return {name.removeprefix(PREFIX): v for name, v in variables if name.startswith(PREFIX) and v}


def _password_of(placeholder: re.Match[str]) -> str:
    variable = PREFIX + placeholder[1]
    if variable not in os.environ:
        raise MissingPassword(
            f"the password behind {placeholder[0]} is not stored; set the environment variable "
            f"{variable} to it"
        )
    return os.environ[variable]


def _each_text(value: Any, change: Callable[[str], str]) -> Any:
    if isinstance(value, dict):
        return {key: _each_text(item, change) for key, item in value.items()}
    if type(value) in (list, tuple):
        return type(value)(_each_text(item, change) for item in value)
    return change(value) if isinstance(value, str) else value


def _changed(value: Value, place: str, change: _Change) -> Value:
    def walk(item: Any, path: str, secret: bool) -> Any:
        if isinstance(item, dict):
            return {k: walk(v, f"{path}.{k}", is_secret_key(k)) for k, v in item.items()}
        if type(item) in (list, tuple):
            return type(item)(walk(v, f"{path}.{i}", secret) for i, v in enumerate(item))
        if isinstance(item, bool) or not isinstance(item, str | int | float) or item in ("", "???"):
            return item
        name = re.sub(r"[^A-Z0-9]+", "_", path.upper()).strip("_")
        if secret:
            return change(name, str(item))
        return _changed_in_text(item, name, change) if isinstance(item, str) else item

    changed: Value = walk(value, place, is_secret_key(place))
    return changed


def _changed_in_text(text: str, name: str, change: _Change) -> str:
    names = (name if number == 1 else f"{name}_{number}" for number in count(1))
    done, position = "", 0
    text = _AFTER_USER.sub(lambda found: found[1] + change(next(names), found[2]), text)
    while key := _NAMED.search(text, position):
        done, position = done + text[position : key.end()], key.end()
        if is_secret_key(key[1]) and (password := _NAMED_VALUE.match(text, position)):
            done, position = done + change(next(names), password[0]), password.end()
    return done + text[position:]
