"""Keep the password of Optuna's storage out of the configs and logs that Hydra writes."""

import re

from stillgraph.addresses import without_passwords

KEY = "hydra.sweeper.storage"

# Hydra dumps its config beside every job, so it is given only the address without its password.
_full_addresses: dict[str, str] = {}


def hide_password(address: str) -> str:
    """An address that opens the same storage in this process, and is safe to show."""
    public = without_passwords(address)
    if public != address:
        _full_addresses[public] = address
    return public


def hide_in_override(argument: str) -> str:
    if match := re.fullmatch(rf"(\+*{re.escape(KEY)})=(['\"]?)(.*)\2", argument):
        public = hide_password(match[3])
        return argument if public == match[3] else f"{match[1]}='{public}'"
    return argument


def with_password(address: str) -> str:
    """The inverse of `hide_password`."""
    return _full_addresses.get(address, address)
