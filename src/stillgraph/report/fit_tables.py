"""The sentences about a model that was fitted on a database, or on rows that have times."""

from stillgraph.files import Json
from stillgraph.graph.database import Database
from stillgraph.persistence.label_models import LabelModel


def describe_tables(database: Database) -> str:
    sizes = ", ".join(f"{name} ({table.count:,})" for name, table in database.tables.items())
    rows = sum(table.count for table in database.tables.values())
    return f"{rows:,} rows in the table(s) {sizes}"


def context_of(model: LabelModel) -> str:
    """What the model reads, and its baseline does not."""
    layout = model.encoding and model.encoding.database
    if not layout or layout.of_edge_files:
        return "edges"
    return "other tables" if len(layout.tables) > 1 else "other rows"


def describe_sight(split: Json, level: str) -> str:
    """What each row saw."""
    delay = f" and up to {split['delay']} after it" if split.get("delay") else ""
    if level != "row":
        dated = "edges" in split and "time" in split
        return f"Each graph had only its edges from before its time{delay}." if dated else ""
    if "time" not in split:
        return "The rows have no times, so each saw all tables, but for labels and outcomes."
    text = f"Each row saw only what was known at its time in {split['time']!r}{delay}"
    if split.get("horizon"):
        return f"{text}, and an earlier row's label only {split['horizon']} after it was scored."
    if "gap" in split:
        text += (
            f". The labels change gradually, as if their windows overlapped by {split['gap']}, so "
            "the parts were kept that far apart"
        )
    return f"{text}."


def unused_history(split: Json, level: str) -> list[str]:
    if level != "row" or "time" not in split or split.get("horizon"):
        return []
    return [
        "Earlier rows' labels and outcomes were no inputs, and they often help most. To use them, "
        "run `fit` with the time that a label takes to become known, as in --horizon 30d, or with "
        "--horizon 0 if it is known at once."
    ]


def overlapping(found: Json) -> list[str]:
    if not found["split"].get("overlaps"):
        return []
    return [
        "The parts overlap in time, so the model learnt from rows that are later than some it was "
        "judged on, and the scores may flatter it; to test it on later rows, split by time alone."
    ]
