"""What a feature of a database's row is, as plain data that can be saved and put into words."""

from dataclasses import dataclass
from typing import Literal

Statistic = Literal["count", "since first", "since latest", "mean", "sum", "last", "min", "max"]


@dataclass(frozen=True)
class Events:
    """The rows of `table` whose references `via` lead, one after another, to their owner."""

    table: str
    via: tuple[str, ...]


@dataclass(frozen=True)
class Step:
    """Follow the reference `column` of a row, or of the latest of the row's events."""

    column: str
    latest: Events | None = None


Path = tuple[Step, ...]


@dataclass(frozen=True)
class Value:
    """Something about the row at the end of the path."""

    path: Path
    kind: Literal["field", "blank", "key", "label", "age", "calendar"]
    name: str = ""  # of the field, the output or the part of the calendar; or the key itself
    member: str | None = None  # of a bag


@dataclass(frozen=True)
class Summary:
    """A statistic of the events that the row at the end of the path owns."""

    path: Path
    events: Events
    statistic: Statistic
    of: "Value | Summary | None" = None  # of each event, as of that event's time
    scale: float | None = None  # an event of this age weighs 1/e; with None, all weigh the same


Feature = Value | Summary
