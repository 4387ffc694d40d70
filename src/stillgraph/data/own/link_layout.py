"""What was decided about the columns of a table of links, so that later ones are read alike."""

from dataclasses import dataclass, replace

from stillgraph.data.own.database_layout import FieldLayout
from stillgraph.data.own.table import Table, key
from stillgraph.files import Json


@dataclass(frozen=True)
class LinkLayout:
    time: str | None = None
    dates: bool = False  # whether that column holds dates or Unix times, which are read as days
    ratings: str | None = None
    fields: tuple[FieldLayout, ...] = ()

    @classmethod
    def from_json(cls, stored: Json) -> "LinkLayout":
        fields = (FieldLayout(**own | {"tags": tuple(own["tags"])}) for own in stored["fields"])
        return replace(cls(**stored), fields=tuple(fields))

    @property
    def roles(self) -> dict[str, str]:
        """Of the ratings and the fields, by their columns."""
        ratings = {} if self.ratings is None else {self.ratings: "number"}
        return ratings | {field.name: field.role for field in self.fields}

    def columns_in(self, table: Table) -> set[int]:
        found = (table.find(None, [key(name)]) for name in [*self.roles, self.time] if name)
        return {column for column in found if column is not None}
