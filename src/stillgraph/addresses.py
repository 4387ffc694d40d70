"""Addresses that may hold a password."""

import re

# A password may itself hold @ or /, so it runs to the last @ before any space.
_BEFORE_HOST = re.compile(r"(://[^:/\s]*):\S*@")
_IN_QUERY = re.compile(r"(?<=[?&])(ssl)?password\\?=[^&\s'\"]*&?", re.IGNORECASE)


def without_passwords(text: str) -> str:
    """The text with the password left out of each address in it."""
    return _BEFORE_HOST.sub(r"\1@", _IN_QUERY.sub("", text))
