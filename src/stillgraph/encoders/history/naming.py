"""A feature in the user's words, such as "mean of results.points, last 120 days"."""

from stillgraph.encoders.history.features import Events, Feature, Path, Value
from stillgraph.encoders.history.sight import Sight

_UNITS = (("day", 1), ("hour", 24), ("minute", 1440), ("second", 86_400))  # how many make a day
_OF_TIMES = {
    "count": "number of",
    "since first": "time since the first of",
    "since latest": "time since the latest of",
}


def name_of(sight: Sight, feature: Feature, start: str | None = None) -> str:
    """`start` is the table of an event that the feature describes."""
    origin = start or sight.database.target
    if isinstance(feature, Value):
        return _value(sight, feature, origin, own=start is None and not feature.path)
    events = feature.events
    if feature.of is None:
        text = f"{_OF_TIMES[feature.statistic]} {events.table}"
    else:
        inner = name_of(sight, feature.of, events.table)
        inner = inner if isinstance(feature.of, Value) else f"({inner})"
        statistic = {"min": "least", "max": "greatest"}.get(feature.statistic, feature.statistic)
        text = f"{statistic}{' of' * (statistic in ('mean', 'sum'))} {inner}"
    if feature.path and (start or feature.path[1:] or _has_choice(sight, origin, feature.path)):
        text += f" for {_route(feature.path)}"
    text += _role(sight, events)
    return text if feature.scale is None else f"{text}, last {_length(sight, feature.scale)}"


def source_of(sight: Sight, feature: Feature, start: str | None = None) -> str:
    """The column that it is computed from, as `table.column`, or else the table."""
    origin = start or sight.database.target
    if not isinstance(feature, Value):
        table = feature.events.table
        return table if feature.of is None else source_of(sight, feature.of, table)
    table = sight.table_at(origin, feature.path)
    if feature.kind == "key":
        return f"{sight.table_at(origin, feature.path[:-1])}.{feature.path[-1].column}"
    column = {"label": "label", "age": "time", "calendar": "time"}.get(feature.kind, feature.name)
    return f"{table}.{column}"


def _value(sight: Sight, value: Value, origin: str, own: bool) -> str:
    if value.kind == "calendar":
        return value.name
    table = sight.table_at(origin, value.path)
    if value.kind == "key":
        return f"{origin}.{_route(value.path)} = {value.name}"
    place = "" if own else f"{table}."
    if value.path and (origin != sight.database.target or _has_choice(sight, origin, value.path)):
        place = f"{origin}.{_route(value.path)} > "
    if value.kind == "age":
        return f"age of {place.rstrip('.> ')}"
    if value.kind == "label":
        return f"{place}label {value.name}"
    field = sight.database.tables[table].field(value.name)
    if value.kind == "blank":
        return f"{place}{value.name} is blank"
    if value.member is not None:
        return f"{place}{value.name} {'=' if field.kind == 'category' else 'has'} {value.member}"
    return f"{'days since ' * (field.kind == 'date' and sight.database.dates)}{place}{value.name}"


def _has_choice(sight: Sight, origin: str, path: Path) -> bool:
    """Whether the table's name would not tell which row is meant."""
    references = sight.database.tables[origin].references
    plain = not any(step.latest for step in path) and len(references) == 1
    return not plain or references[0].table == origin


def _route(path: Path) -> str:
    return " > ".join(
        f"the latest {step.latest.table}.{step.column}" if step.latest else step.column
        for step in path
    )


def _role(sight: Sight, events: Events) -> str:
    """Where a table refers twice to another, as edges do, the reference that is meant."""
    table = sight.database.tables[events.table]
    first = table.reference(events.via[0])
    twice = sum(reference.table == first.table for reference in table.references) > 1
    return f" as {' > '.join(events.via)}" * (twice or len(events.via) > 1)


def _length(sight: Sight, scale: float) -> str:
    if not sight.database.dates:
        return f"{scale:g} units of time"
    unit, per_day = next((pair for pair in _UNITS if scale * pair[1] > 0.999), _UNITS[-1])
    count = f"{scale * per_day:,.6g}"
    return unit if count == "1" else f"{count} {unit}s"
