"""Passwords in Hydra's overrides, which Hydra would write to its dumps and logs."""

import shlex
from contextlib import suppress
from typing import cast

from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.core.override_parser.types import Override, Quote, QuotedString
from hydra.errors import HydraException
from omegaconf import OmegaConf
from omegaconf.errors import OmegaConfBaseException

from stillgraph.addresses import concealed, is_secret_key, passwords_in

STORAGE = "hydra.sweeper.storage"


def holds_password(override: str) -> bool:
    """Whether `key=value` holds a password, or the placeholder of one."""
    key, values = _read(override)
    return bool(passwords_in(_filled_in(values) or values, key))


def concealed_override(override: str) -> str:
    """The override with a placeholder for each password. Any other word is left as it is."""
    key, values = _read(override)
    if key.startswith("hydra.") and key != STORAGE:  # Hydra reads these, and reveals nothing
        return override
    # Hydra fills in a ${oc.env:...} whenever it lists the overrides, as for a run's name.
    filled = _filled_in(values)
    given, resolved = filled or values, bool(filled)
    if not passwords_in(given, key):
        return override
    if len(given) == 1:
        hidden = [concealed(given[0], key, resolved=resolved)]
    else:
        hidden = concealed(given, key, resolved=resolved)
    if hidden == values:
        return override
    return f"{override.partition('=')[0]}={','.join(map(_spelled, hidden))}"


def concealed_command(command: str) -> str:
    try:
        words = shlex.split(command)
    except ValueError:
        words = command.split()
    # A stored command must not read this machine's variables.
    hidden = [word if "${" in word else concealed_override(word) for word in words]
    return command if hidden == words else shlex.join(hidden)


def _read(override: str) -> tuple[str, list[object]]:
    """The key, and the one value or the several of a sweep."""
    key, equals, text = override.partition("=")
    if not equals or key.startswith("-"):
        return "", []
    key = key.lstrip("+~")
    with suppress(HydraException):
        parsed = _parse(override)
        if not parsed.is_sweep_override():
            value = parsed.value()
            digits = is_secret_key(key) and type(value) in (int, float)  # 007 is not 7
            return key, [text if digits else value]
        if parsed.is_choice_sweep():
            values = [_parse(f"key={one}").value() for one in parsed.sweep_string_iterator()]
            if passwords_in(values, key):  # or else the comma may be one of a password
                return key, list(values)
    return key, [text]


def _filled_in(values: list[object]) -> list[object]:
    """The values with their variables, or none if they refer to the rest of the config."""
    if "${" in repr(values):
        with suppress(OmegaConfBaseException):
            return cast(
                list[object], OmegaConf.to_container(OmegaConf.create(values), resolve=True)
            )
    return []


def _parse(override: str) -> Override:
    return OverridesParser.create().parse_overrides([override])[0]


def _spelled(value: object) -> str:
    if isinstance(value, dict):
        return "{" + ",".join(f"{key}:{_spelled(item)}" for key, item in value.items()) + "}"
    if isinstance(value, list):
        return f"[{','.join(map(_spelled, value))}]"
    if isinstance(value, str):
        return QuotedString(value, Quote.single).with_quotes()
    return "null" if value is None else str(value)
