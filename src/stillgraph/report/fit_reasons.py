"""The overall reasons of a fitted model, as a sentence and as tables."""

from stillgraph.encoders.views.view import find_view
from stillgraph.files import Json
from stillgraph.report.formats import Table, printable

_PRINTED, _TABULATED = 3, 20  # columns
_LEAST_EFFECT = 0.05  # of a column that the sentence names
_PARTS = {
    "kernel": "the kernel model",
    "trees": "boosted trees, which also read the kernel model's scores",
    "own_trees": "boosted trees on a node's own columns",
    "propagation": "label propagation",
    "self_training": "self-training",
}
_FAMILIES = {
    "features": "the columns, without the edges",
    "hops": "the neighbours' columns",
    "diffusion": "the columns, smoothed over the edges",
    "degrees": "the numbers of neighbours",
    "positions": "the place in the graph, alone or with the columns",
    "reservoirs": "an untrained recurrent network",
    "convolutions": "an untrained convolutional network",
    "subtrees": "counts of small patterns",
    "paths": "the mean over the rows that these references lead to",
}


def describe_reasons(found: Json) -> str:
    reasons = found["reasons"]
    if not reasons["columns"]:
        return ""
    named = [_named(c) for c in reasons["columns"][:_PRINTED] if c["effect"] >= _LEAST_EFFECT]
    text = f"The scores depend most on {', '.join(named)}." if named else "No column matters much."
    if sum(column["effect"] for column in reasons["columns"][: len(named)]) > 1 and named[1:]:
        text += " These effects overlap."
    text += " These are rough estimates, since any change upsets this model." * reasons["erratic"]
    if held := [view["name"] for view in reasons["views"] if view["held"]]:
        text += f" That leaves out the view(s) {', '.join(held)}, which react erratically."
    return printable(text)


def _named(column: Json) -> str:
    details = [f"{100 * column['effect']:.0f} %"]
    details += ["of the edges"] * (column["kind"] == "edge column")
    details += ["mostly the neighbours'"] * (column.get("neighbours", 0) > column.get("own", 0))
    if column.get("feature", column["name"]) != column["name"]:
        details.append(column["feature"])
    if words := column.get("words"):
        details.append(f"words such as {' and '.join(map(repr, words[:2]))}")
    return f"{column['name']!r} ({'; '.join(details)})"


def columns_table(reasons: Json) -> Table:
    columns = reasons["columns"][:_TABULATED]
    if columns and "feature" in columns[0]:
        return _sources_table(columns)
    keys = {"effect": "effect, %", "own": "own value, %", "neighbours": "neighbours' values, %"}
    keys = {key: title for key, title in keys.items() if columns and key in columns[0]}
    rows = [
        [
            column["name"] + " (of the edges)" * (column["kind"] == "edge column"),
            *(f"{100 * column[key]:.0f}" for key in keys),
            "measured" if column["measured"] else "estimated",
        ]
        for column in columns
    ]
    note = (
        "The effect is how far the test rows' scores move when every node gets the column's "
        "typical value, in percent of how far they vary. The effects need not add up to 100."
    )
    if not all(column["measured"] for column in columns):
        note += " An estimated effect comes from a linear fit, and tends to be too small."
    if reasons["erratic"]:
        note += " Any change of the input upsets this model, so small effects may be noise."
    if left_out := len(reasons["columns"]) - len(columns):
        note += f" {left_out:,} further columns matter less."
    return Table("by-column", "", ["column", *keys.values(), "how"], rows, note)


def _sources_table(columns: list[Json]) -> Table:
    """For a database, whose columns are read through named features."""
    rows = [[own["name"], f"{100 * own['effect']:.0f}", own["feature"]] for own in columns]
    note = (
        "The effect is how far the test rows' scores move when all features of the column get "
        "their typical values, in percent of how far they vary. The effects need not add up to 100."
    )
    return Table("by-column", "", ["column", "effect, %", "its weightiest feature"], rows, note)


def views_table(reasons: Json, level: str) -> Table:
    rows = [
        [
            view["name"],
            f"{round(100 * view['share'])}",
            _FAMILIES.get(find_view(view["name"], level).family, "")
            + "; no column gets credit for it" * view["held"],
        ]
        for view in reasons["views"]
    ]
    note = "The share is the part of the variance of the kernel model's scores that a view gives."
    return Table("by-view", "", ["view", "share, %", "what it reads"], rows, note)


def describe_blend(reasons: Json) -> str:
    shares = sorted(reasons["blend"].items(), key=lambda item: -item[1])
    parts = [f"{100 * own:.0f} % {_PARTS.get(part, part)}" for part, own in shares if own > 1e-9]
    return f"The final scores are {'; '.join(parts)}." * bool(parts)
