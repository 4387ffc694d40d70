"""A feature in the user's words, such as "mean of results.points, last 120 days"."""

from dataclasses import dataclass

from stillgraph.encoders.history.features import Feature, Path, Summary, Value
from stillgraph.encoders.history.sight import Sight

_UNITS = (("day", 1), ("hour", 24), ("minute", 1440), ("second", 86_400))  # how many make a day
_STATISTICS = {
    "mean": "mean of",
    "sum": "sum of",
    "last": "latest",
    "min": "least",
    "max": "greatest",
}
_OF_CONDITIONS = {
    "mean": "share of",
    "sum": "number of",
    "last": "latest",
    "min": "all",
    "max": "any",
}


@dataclass(frozen=True)
class Wording:
    """A dot follows a reference, so `results.raceId.year` is the year of a result's race.

    In its methods, `start` is the table of an event that the feature describes.
    """

    sight: Sight
    label: str | None = None  # the column of classes; other labels are named like their columns

    def name(self, feature: Feature, start: str | None = None) -> str:
        if isinstance(feature, Value):
            return self._value(feature, start)
        notes = self._whose(feature, start)
        text = self._statistic(feature) + f" ({', '.join(notes)})" * bool(notes)
        return text if feature.scale is None else f"{text}, last {self._length(feature.scale)}"

    def source(self, feature: Feature, start: str | None = None) -> str:
        """The column that it is computed from, as `table.column`, or else the table's rows."""
        if isinstance(feature, Summary):
            table = feature.events.table
            return f"rows of {table}" if feature.of is None else self.source(feature.of, table)
        origin, path = start or self.sight.database.target, feature.path
        if feature.kind == "key":
            return f"{self.sight.table_at(origin, path[:-1])}.{path[-1].column}"
        table = self.sight.table_at(origin, path)
        if feature.kind in ("age", "calendar"):
            return f"times of {table}"
        return f"{table}.{self.label if feature.kind == 'label' and self.label else feature.name}"

    def _value(self, value: Value, start: str | None) -> str:
        database, row = self.sight.database, self._row(value.path, start)
        if value.kind == "key":
            return f"{self._route(value.path, start)} = {value.name}"
        if value.kind == "calendar":
            return f"{value.name} of the row's time"
        if value.kind == "age":
            return f"{self._time} since {row}"
        if value.kind == "label" and self.label:
            return f"{_dotted(row, self.label)} = {value.name}"
        column = _dotted(row, value.name)
        if value.kind != "field":
            return f"{column} is blank" if value.kind == "blank" else column
        table = self.sight.table_at(start or database.target, value.path)
        kind = database.tables[table].field(value.name).kind
        if value.member is not None:
            return f"{column} {'=' if kind == 'category' else 'has'} {value.member}"
        return f"days since {column}" if kind == "date" and database.dates else column

    def _row(self, path: Path, start: str | None) -> str:
        """The row that the path leads to. A predicted row itself goes without saying."""
        if start is None and len(path) == 1 and path[0].latest is None:
            target = self.sight.database.target
            table = self.sight.table_at(target, path)
            if table != target and self._is_only_way(target, path[0].column):
                return table
        return self._route(path, start)

    def _route(self, path: Path, start: str | None) -> str:
        if start is None and path[1:] and path[1].latest and self._has_one_owner:
            path = path[1:]
        steps = (
            f"latest({step.latest.table}).{step.column}" if step.latest else step.column
            for step in path
        )
        return _dotted(start, *steps)

    def _statistic(self, summary: Summary) -> str:
        table, of = summary.events.table, summary.of
        if summary.statistic == "count":
            return f"number of {table}"
        if of is None:
            return f"{self._time} since the {summary.statistic.split()[1]} of {table}"
        if isinstance(of, Summary):
            return f"{_STATISTICS[summary.statistic]} [{self.name(of, table)}]"
        condition = of.member is not None or of.kind in ("blank", "key")
        condition = condition or (of.kind == "label" and self.label is not None)
        words = _OF_CONDITIONS if condition else _STATISTICS
        return f"{words[summary.statistic]} {self.name(of, table)}"

    def _whose(self, summary: Summary, start: str | None) -> list[str]:
        """Which row's events are meant, and in which role, unless there is no other choice."""
        path, notes = summary.path, []
        if path and (start or path[1:] or path[0].latest or not self._has_one_owner):
            notes.append(f"for {self._route(path, start)}")
        via = summary.events.via
        if len(via) > 1 or not self._is_only_way(summary.events.table, via[0]):
            notes.append(f"as {'.'.join(via)}")
        return notes

    def _is_only_way(self, table: str, column: str) -> bool:
        """Whether no other column of the table refers to the same table as this one."""
        own = self.sight.database.tables[table]
        end = own.reference(column).table
        return sum(reference.table == end for reference in own.references) == 1

    @property
    def _has_one_owner(self) -> bool:
        """Whether a predicted row stands for one other row, and has no events of its own."""
        database = self.sight.database
        referred = any(database.referring_to(database.target))
        return len(database.tables[database.target].references) == 1 and not referred

    @property
    def _time(self) -> str:
        return "days" if self.sight.database.dates else "time"

    def _length(self, scale: float) -> str:
        if not self.sight.database.dates:
            return f"{scale:g} units of time"
        unit, per_day = next((pair for pair in _UNITS if scale * pair[1] > 0.999), _UNITS[-1])
        count = f"{scale * per_day:,.6g}"
        return unit if count == "1" else f"{count} {unit}s"


def _dotted(*parts: str | None) -> str:
    return ".".join(filter(None, parts))
