"""Schemas of tables that refer to each other, read into a `Database`."""

import json
import sqlite3
from contextlib import closing
from dataclasses import asdict, replace
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
import torch
import yaml
from torch_geometric.data import HeteroData
from torch_geometric.transforms import ToUndirected

from stillgraph import StillgraphError, read_graph
from stillgraph.data.benchmarks.catalog import find_spec
from stillgraph.data.benchmarks.own_files import read_own_files
from stillgraph.data.own.database.extending import extended
from stillgraph.data.own.encoding import Encoding
from stillgraph.data.own.frames import from_frame
from stillgraph.data.own.schema import with_schema
from stillgraph.data.own.schema_file import schema_files
from stillgraph.encoders.history.computing import compute
from stillgraph.encoders.history.features import Events, Summary
from stillgraph.encoders.history.plan import Plan
from stillgraph.encoders.history.sight import Sight
from stillgraph.persistence.row_forms import row_ids
from stillgraph.tuning.job import read_job

ROWS = np.arange(30)
FIRST_DAY = 19_723  # 2024-01-01
DAYS = pd.date_range("2024-01-01", periods=30).strftime("%Y-%m-%d")
FRAMES = {
    "people": pd.DataFrame(
        {
            "person": [7, 8, 9],
            "boss": [None, 7, 7.0],
            "born": ["1990-01-01", "\\N", "1970-01-03"],
            "about": ["red red fox", "", "Red hen"],
        }
    ),
    "orders": pd.DataFrame(
        {
            "id": [f"o{i}" for i in ROWS],
            "person": 7 + ROWS % 3,
            "at": DAYS + " 18:00",
            "rank": ["1", "2", "R"] * 10,
            "lap": [f"1:{i}.5" if i % 3 == 0 else f"+{i}.5" for i in ROWS],
            "paid": ["\\N", *ROWS[1:]],
        }
    ).astype({"paid": str}),
    "lines": pd.DataFrame({"order": ["o4", "NULL", "o2"], "kind": ["a;b", "b", "a"]}),
    "churn": pd.DataFrame(
        {"person": 7 + ROWS % 3, "day": DAYS, "left": ["no", "yes"] * 15, "fee": ROWS % 4}
    ),
}
FORMS = {
    "people": {"refers": {"boss": "people"}, "columns": {"about": "text"}},
    "orders": {"refers": {"person": "people"}, "time": "at", "outcomes": ["paid"]},
    "lines": {"refers": {"order": "orders"}},
    "churn": {"refers": {"person": "people"}, "time": "day", "outcomes": ["fee"]},
}


def schema(forms=None, **frames):
    files = FRAMES | frames
    return {
        "tables": {name: {"file": files[name]} | (FORMS | (forms or {}))[name] for name in files}
    }


def job_of(schema=None, edges=None, **options):
    options = {"label": "left"} | options
    given = with_schema({"edges": edges, "nodes": None, "graphs": None, "schema": schema} | options)
    return read_job(given.pop("edges"), given.pop("nodes"), given.pop("graphs"), given)


def stored(job):
    content = json.loads(json.dumps(asdict(job.encoding)))
    return SimpleNamespace(encoding_=Encoding.from_json(content))


def changed(name, **columns):
    return {name: FRAMES[name].assign(**columns)}


def bags(field):
    rows = field.values.toarray()
    return [{name: n for name, n in zip(field.names, row, strict=True) if n} for row in rows]


def test_each_table_keeps_its_keys_references_times_and_fields(caplog):
    job = job_of(schema(), horizon="36h", delay="1w")
    database = job.data.inputs()
    people, orders, lines, churn = database.tables.values()
    assert (database.target, database.horizon, database.delay) == ("churn", 1.5, 7)
    assert (job.encoding.task, row_ids(database, ROWS[:2])) == ("row", ["0", "1"])
    assert (database.label_names, database.labels[1].tolist()) == (("no", "yes"), [0, 1])
    assert (people.keys.tolist(), people.times) == (["7", "8", "9"], None)
    assert people.reference("boss").rows.tolist() == [-1, 0, 0]
    np.testing.assert_array_equal(people.field("born").values, [7305, np.nan, 2])
    assert bags(people.field("about")) == [{"red": 2, "fox": 1}, {}, {"red": 1, "hen": 1}]
    assert (orders.times - 0.75).tolist() == churn.times.tolist() == (FIRST_DAY + ROWS).tolist()
    assert [(own.name, own.kind, own.outcome) for own in orders.fields] == [
        ("rank", "category", False),
        ("paid", "number", True),
    ]
    assert "left out 'lap' (only some of its values are plain numbers)" in caplog.text
    assert lines.times.tolist() == [FIRST_DAY + 4.75, -1e30, FIRST_DAY + 2.75]
    assert bags(lines.field("kind")) == [{"a": 1, "b": 1}, {"b": 1}, {"a": 1}]
    assert [field.name for field in churn.fields] == ["fee"]


@pytest.mark.parametrize("kind", ["csv", "parquet", "db"])
def test_files_give_what_data_frames_do(tmp_path, kind):
    tables = {}
    for name, frame in FRAMES.items():
        path = tmp_path / ("shop #1?.db" if kind == "db" else f"{name}.{kind}")
        tables[name] = {"file": path.name} | FORMS[name]
        if kind == "db":
            tables[name] |= {"table": 'order "lines"'} if name == "lines" else {}
            with closing(sqlite3.connect(path)) as connection:
                frame.to_sql(tables[name].get("table", name), connection, index=False)
        elif kind == "parquet":
            typed = frame.astype({"at": "datetime64[ms]"}) if name == "orders" else frame
            typed.to_parquet(path)
        else:
            frame.to_csv(path, index=False)
    path = tmp_path / "schema.yaml"
    path.write_text(yaml.safe_dump({"tables": tables, "horizon": "1d"}))
    expected = job_of(schema(), horizon="1d").fingerprint
    assert job_of(path).fingerprint == expected
    assert set(schema_files(path)) == set(tmp_path.glob("*.*"))
    reading, (split,) = read_own_files(find_spec("files", schema=str(path), label="left"))
    assert (reading.dataset.fingerprint, split.test.tolist()) == (expected, list(range(24, 30)))


def test_unix_times_and_dates_share_a_unit_and_a_day_is_over_only_at_its_end():
    seconds = (FIRST_DAY + ROWS + 0.25) * 86_400
    job = job_of(schema(**changed("churn", day=1000 * seconds), **changed("orders", at=DAYS)))
    tables = job.data.inputs().tables
    assert tables["churn"].times.tolist() == (FIRST_DAY + ROWS + 0.25).tolist()
    assert [table.precision for table in tables.values()] == [0, 1, 1, 0]
    later = read_graph(schema=schema(), like=stored(job))  # whole days now, but not in the fit
    assert later.tables["orders"].times[0] == FIRST_DAY + 0.75


def test_the_predicted_rows_take_the_latest_time_that_they_refer_to():
    pairs = pd.DataFrame({"a": FRAMES["orders"].id, "b": "o9", "same": ROWS % 2})
    form = {"refers": {"a": "orders", "b": "orders"}}
    for extra, expected in (({}, np.maximum(ROWS, 9)), ({"time_from": "a"}, ROWS)):
        database = read_graph(schema=schema({"pairs": form | extra}, pairs=pairs), label="same")
        assert database.times.tolist() == (FIRST_DAY + expected + 0.75).tolist()


def test_another_task_is_left_out_and_a_reference_that_is_an_outcome_is_not_followed(caplog):
    task = FRAMES["churn"].assign(split=["train"] * 20 + ["test"] * 10)
    forms = {"other": FORMS["churn"], "lines": FORMS["lines"] | {"outcomes": ["order"]}}
    job = job_of(schema(forms, churn=task, other=task), table="churn")
    tables = job.data.inputs().tables
    assert list(tables) == list(FRAMES)
    assert "the table 'other': left out" in caplog.text
    assert (job.split["by"], job.split["time"]) == ("split", "day")
    assert [field.name for field in tables["churn"].fields] == ["fee"]
    assert (tables["lines"].references, tables["lines"].field("order").outcome) == ((), True)


def test_later_tables_are_read_with_the_fitted_classes_and_need_no_outcomes():
    like = stored(job_of(schema()))
    churn = pd.DataFrame({"Day": DAYS[:3], "person": 7.0, "left": ["yes", None, "moved"]})
    later = read_graph(schema=schema(churn=churn), like=like)
    np.testing.assert_array_equal(later.labels, [[0, 1], [np.nan] * 2, [np.nan] * 2])
    assert np.isnan(later.tables["churn"].field("fee").values).all()
    blank = read_graph(schema=schema(churn=churn.drop(columns="left")), like=like)
    assert np.isnan(blank.labels).all()
    with pytest.raises(StillgraphError, match="row 1: 'x' in the numeric column 'paid'"):
        read_graph(schema=schema(**changed("orders", paid="x")), like=like)


@pytest.mark.parametrize(
    ("problem", "label", "first"),
    [("regression", ["fee", "cost"], [1, 2]), ("multilabel", "left", [1])],
)
def test_other_problems(problem, label, first):
    job = job_of(schema(**changed("churn", cost=2 * ROWS)), problem=problem, label=label)
    assert job.data.inputs().labels[1].tolist() == first


def test_further_rows_give_what_longer_tables_do():
    whole = job_of(schema())
    counts = {"people": 3, "orders": 2, "lines": 0, "churn": 20}
    first = schema(**{name: FRAMES[name][:count] for name, count in counts.items()})
    rest = {name: from_frame(FRAMES[name][count:], name) for name, count in counts.items()}
    earlier = read_graph(schema=first, like=stored(whole))
    database, expected = extended(earlier, rest, whole.encoding).joined(), whole.data.inputs()
    assert database.fingerprint == expected.fingerprint
    np.testing.assert_array_equal(database.labels, expected.labels)
    turned = replace(earlier, label_names=("yes", "no"), labels=earlier.labels[:, ::-1])
    turned = extended(turned, rest, whole.encoding).joined()
    np.testing.assert_array_equal(turned.labels, expected.labels[:, ::-1])
    again = from_frame(FRAMES["people"][1:].assign(person=["10", "9.0"]), "people")
    with pytest.raises(StillgraphError, match=r"people, row 2: the key '9\.0' is known"):
        extended(database, {"people": again}, whole.encoding)


@pytest.mark.parametrize(("label", "task"), [("left", "row"), ("topic", "graph")])
def test_three_tables_are_whole_graphs_only_if_those_have_the_labels(label, task):
    tables = {
        "venues": {"file": pd.DataFrame({"venue": range(15), "topic": list("ab" * 8)[1:]})},
        "papers": {
            "file": pd.DataFrame({"id": ROWS, "venue": ROWS // 2, "left": ROWS % 2}),
            "refers": {"venue": "venues"},
        },
        "cites": {
            "file": pd.DataFrame({"a": ROWS[::2], "b": ROWS[1::2]}),
            "refers": {"a": "papers", "b": "papers"},
        },
    }
    job = job_of({"tables": tables}, label=label)
    assert job.encoding.task == task
    later = read_graph(schema={"tables": tables}, like=stored(job))
    assert isinstance(later, list) == (task == "graph")


def test_a_later_date_is_no_fault_if_few_rows_have_it_or_the_schema_chooses():
    job_of(schema(**changed("lines", paid_at=[DAYS[20], None, None])))
    chosen = {"lines": FORMS["lines"] | {"time_from": "order"}}
    job_of(schema(chosen, **changed("lines", paid_at=DAYS[20:23])))


@pytest.mark.parametrize(("delay", "seen"), [(None, False), ("1d", True)])
def test_a_row_with_only_a_day_stands_at_its_start(caplog, delay, seen):
    calls = pd.DataFrame({"case": ROWS[1::2], "at": DAYS[1::2] + " 23:00"})
    forms = {"calls": {"refers": {"case": "churn"}, "time": "at"}}
    given = schema(forms, calls=calls, **changed("churn", id=ROWS))
    database = job_of(given, delay=delay).data.inputs()
    count = Summary((), Events("calls", ("case",)), "count")
    plan = Plan(Sight(database), [count])
    assert compute(Sight(database), plan, ROWS)[:, 0].tolist() == (seen * ROWS % 2).tolist()
    assert caplog.text.count("15 row(s) of 'calls'") == (not seen)


def test_months_and_years():
    database = read_graph(schema=schema(), label="left", horizon="3mo", delay="1y")
    assert (database.horizon, database.delay) == pytest.approx((91.32, 365.25))


PAYMENTS = pd.DataFrame(
    {"tx_id": ROWS + 50, "card_id": ROWS % 4, "shopId": list("abc") * 10, "day": DAYS}
).assign(grid=ROWS % 5, left=ROWS % 2)


def named(database, table, column):
    reference = database.tables[table].reference(column)
    return np.r_[database.tables[reference.table].keys, [None]][reference.rows].tolist()


def test_ids_with_no_table_refer_to_their_own_values():
    payments = {"payments": {"file": PAYMENTS, "time": "day"}}
    alone = job_of({"tables": payments}).data.inputs()
    assert list(alone.tables) == ["payments", "card_id", "shopId"]
    assert [field.name for field in alone.tables["payments"].fields] == ["grid"]
    assert named(alone, "payments", "shopId") == list("abc") * 10
    declared = job_of({"tables": payments}, categorical=["card_id"]).data.inputs()
    assert list(declared.tables) == ["payments", "shopId"]

    blocks = pd.DataFrame({"Card ID": ["3.0", "9", "NULL"], "day": DAYS[:3]})
    job = job_of({"tables": payments | {"blocks": {"file": blocks, "time": "day"}}})
    assert job.data.inputs().tables["card_id"].keys.tolist() == ["0", "1", "2", "3", "9"]
    assert named(job.data.inputs(), "blocks", "Card ID") == ["3", "9", None]


def test_new_values_of_such_ids_are_new_rows():
    job = job_of({"tables": {"payments": {"file": PAYMENTS, "time": "day"}}})
    new = PAYMENTS[:2].assign(card_id=[-5, 2])
    tables = {"payments": {"file": pd.concat([PAYMENTS, new], ignore_index=True), "time": "day"}}
    later = read_graph(schema={"tables": tables}, like=stored(job))
    served = extended(job.data.inputs(), {"payments": from_frame(new, "new")}, job.encoding)
    for database in (later, served.joined()):
        assert named(database, "payments", "card_id") == [*map(str, ROWS % 4), "-5", "2"]
        assert database.tables["card_id"].count == 5


def test_hetero_data():
    data, rows = HeteroData(), torch.arange(30)
    data["author"].update({"x": torch.eye(40)[:30], "y": rows % 2, "time": rows})
    data["author"].update({"train_mask": rows < 20, "test_mask": rows >= 20})
    data["paper"].x = torch.tensor([[0.5], [2.0]])
    data["author", "writes", "paper"].edge_index = torch.tensor([[3, 5], [1, 0]])
    data["author", "writes", "paper"].edge_attr = torch.tensor([[4.0], [6.0]])
    job = job_of(edges=ToUndirected()(data), label=None)
    database = job.data.inputs()
    assert list(database.tables) == ["author", "paper", "author__writes__paper"]
    authors, papers, writes = database.tables.values()
    assert (job.split["by"], bags(authors.field("x"))[2]) == ("split", {"x2": 1})
    assert papers.field("x0").values.tolist() == [0.5, 2]
    assert [own.rows.tolist() for own in writes.references] == [[3, 5], [1, 0]]
    assert (writes.times.tolist(), writes.fields[0].values.tolist()) == ([3, 5], [4, 6])
    assert read_graph(data, like=stored(job)).fingerprint == database.fingerprint


@pytest.mark.parametrize(
    ("given", "cause"),
    [
        (schema(**changed("people", person=[7, 8, 8])), "'people', row 3: the id '8' is also on"),
        (schema(**changed("people", person=[7, None, 9])), "'people', row 2: 'person' is blank"),
        (schema(**changed("lines", order="o99")), "'lines', row 1: 'o99' in 'order' is no key"),
        (
            schema(**changed("orders", at=[*DAYS[1:], "soon"])),
            "'orders', row 30: 'soon' .* no date",
        ),
        (schema(**changed("orders", at=ROWS)), "'at' holds numbers, but 'day'"),
        (
            schema(**changed("churn", day=[None, *DAYS[1:]])),
            "row 1: the time column 'day' is blank",
        ),
        (schema(**changed("people", created_at=DAYS[:3])), "add `time: created_at`, or `time: no"),
        (schema(**changed("people", left=1)), "'people', 'churn' all have the labels' column"),
        (schema({"orders": FORMS["orders"] | {"columns": {"rank": "number"}}}), "row 3: 'R' in"),
        (schema({"orders": {"refers": {"person": "people"}, "time_from": "person"}}), "no refer"),
        (schema({"orders": FORMS["orders"] | {"outcomes": ["payd"]}}), "no column 'payd'"),
        (schema(orders=FRAMES["orders"].drop(columns="id")), "'orders', which has no key"),
        (schema() | {"table": "chrun"}, "has no table 'chrun'"),
        (schema({"lines": {"refers": {"order": "ordrs"}}}), "one of 'people', 'orders', 'lines'"),
        (schema(**changed("lines", paid_at=DAYS[20:23])), "`time: paid_at` .* `time_from: order`"),
    ],
    ids=range(15),
)
def test_a_fault_is_named_with_its_place(given, cause):
    with pytest.raises(StillgraphError, match=cause):
        job_of(given)
