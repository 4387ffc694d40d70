"""`stillgraph inspect` proposes the keys, references and times of a database."""

import sqlite3
from contextlib import closing
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import yaml

from stillgraph import StillgraphError
from stillgraph.data.own.schema import with_schema
from stillgraph.outputs import prediction_file
from stillgraph.tuning.job import read_job

pytestmark = pytest.mark.usefixtures("workspace")

ROWS = np.arange(60)


def dates(days):
    return (np.datetime64("2024-01-01") + np.asarray(days)).astype(str)


def shop():
    return {
        "Customers": {
            "CustomerID": ROWS[:20] + 1,
            "birth_date": dates(ROWS[:20] - 9000),
            "updated_at": dates(ROWS[:20] + 300),
        },
        "categories": {"id": ROWS[:12] + 1, "parent_id": ["", *(ROWS[1:12] // 4 + 1)]},
        "orders": {
            "order_no": ROWS + 1,
            "shipped_at": dates(ROWS + 3),
            "quote_date": dates(ROWS - 2),
            "order_date": dates(ROWS),
            "pickup": dates(ROWS + ROWS % 2),
            "customer_id": ROWS % 20 + 1,
            "store_id": ROWS % 12 + 1,
            "late": ROWS % 2,
        },
        "order_lines": {
            "orderNo": ROWS + 1,
            "category": ROWS % 12 + 1,
            "total_categories": ROWS % 12 + 1,
            "quantity": ROWS % 12 + 1,
        },
        "messages": {
            "id": ROWS + 1,
            "sender_id": ROWS % 19 + 2,
            "order": ROWS % 3 + 1,
            "ts": 1_704_067_200 + 86_400 * ROWS,
        },
    }


def write(tables, folder="shop"):
    for name, columns in tables.items():
        path = Path(folder, f"{name}.csv")
        path.parent.mkdir(parents=True, exist_ok=True)
        pd.DataFrame(columns).to_csv(path, index=False)


def tables_of(text):
    return yaml.safe_load(text)["tables"]


def job_of(text, **flags):
    Path("schema.yaml").write_text(text, encoding="utf-8")
    files = {"edges": None, "nodes": None, "graphs": None, "schema": "schema.yaml"}
    given = with_schema(files | flags)
    return read_job(given.pop("edges"), given.pop("nodes"), given.pop("graphs"), given)


def prose(text):
    return " ".join(text.replace("#", " ").split())


def test_a_folder_gets_keys_references_and_times(cli):
    write(shop())
    printed = cli("inspect shop")
    assert tables_of(printed) == {
        "Customers": {
            "file": "shop/Customers.csv",
            "key": "CustomerID",
            "time": "none",
            "outcomes": ["updated_at"],
        },
        "categories": {
            "file": "shop/categories.csv",
            "key": "id",
            "refers": {"parent_id": "categories"},
        },
        "messages": {
            "file": "shop/messages.csv",
            "key": "id",
            "time": "ts",
            "refers": {"sender_id": "Customers"},
        },
        "order_lines": {
            "file": "shop/order_lines.csv",
            "time_from": "orderNo",
            "refers": {"orderNo": "orders", "category": "categories"},
        },
        "orders": {
            "file": "shop/orders.csv",
            "key": "order_no",
            "time": "order_date",
            "refers": {"customer_id": "Customers"},
            "outcomes": ["shipped_at", "pickup"],
        },
    }
    assert "If 'store_id' refers to 'categories'" in prose(printed)
    assert cli("inspect", *sorted(map(str, Path("shop").iterdir()))) == printed
    database = job_of(printed, table="orders", label="late").data.dataset.whole
    assert database.tables["order_lines"].times.tolist() == (19723 + ROWS).tolist()


def test_flags_carry_into_the_schema(cli, refusal):
    write(shop())
    flags = "--label late --time-column quote_date --horizon 2d --group-column store_id"
    printed = cli(f"inspect shop {flags} --ignore quantity --outcomes total_categories")
    job = job_of(printed)
    database = job.data.dataset.whole
    assert (database.target, database.horizon, database.times[0]) == ("orders", 2, 19721)
    assert (job.split["by"], job.split["column"]) == ("group", "store_id")
    lines = database.tables["order_lines"].fields
    assert [(field.name, field.outcome) for field in lines] == [("total_categories", True)]
    assert database.tables["orders"].field("order_date").outcome
    assert "give --table one of" in refusal("inspect shop --table order")
    assert "--undirected is for a graph's" in refusal("inspect shop --table orders --undirected")
    assert "already the schema" in refusal("inspect --schema schema.yaml")


@pytest.mark.parametrize(
    ("unknown", "refers", "comment"),
    [
        (
            2,
            {"customer_id": "Customers"},
            "2 value(s) that 'Customers' lacks, such as '99' on line 2",
        ),
        (30, None, "only 50% of its values are keys"),
    ],
)
def test_values_that_refer_to_nothing_are_named(cli, unknown, refers, comment):
    tables = shop()
    tables["orders"]["customer_id"][:unknown] = 99
    write(tables)
    printed = cli("inspect shop")
    assert tables_of(printed)["orders"].get("refers") == refers
    assert comment in prose(printed)


def test_a_column_with_its_tables_name_is_a_key_unless_it_is_content(cli):
    codes = [f"c{row}" for row in ROWS]
    write({"countries": {"Country": codes}, "prices": {"price": ROWS + 0.5, "country": codes}})
    tables = tables_of(cli("inspect shop"))
    assert tables["countries"]["key"] == "Country"
    assert tables["prices"] == {"file": "shop/prices.csv", "refers": {"country": "countries"}}


def test_a_time_that_does_not_parse_is_named_and_still_refused(cli):
    tables = shop()
    tables["orders"]["order_date"][3] = "soon"
    write(tables)
    printed = cli("inspect shop --label late")
    assert "line 5: 'soon'" in prose(printed)
    with pytest.raises(StillgraphError, match="line 5: 'soon'"):
        job_of(printed)


def test_a_row_with_two_dated_parents_takes_the_later_time(cli):
    parent = {"id": ROWS, "created": dates(ROWS)}
    write({"posts": parent, "tags": parent, "uses": {"post_id": ROWS, "tag_id": ROWS[::-1]}})
    printed = cli("inspect shop")
    assert "time_from" not in tables_of(printed)["uses"]
    assert "takes its latest time by 'post_id', 'tag_id'" in prose(printed)


def test_rows_that_all_have_a_later_date_take_it_as_their_time(cli):
    claims = {"orderNo": ROWS + 1, "paid_at": dates(ROWS + 9)}
    refunds = claims | {"paid_at": np.where(ROWS % 2, claims["paid_at"], "")}
    write(shop() | {"claims": claims, "refunds": refunds})
    printed = cli("inspect shop --label late")
    tables = tables_of(printed)
    assert (tables["claims"]["time"], tables["refunds"]["time_from"]) == ("paid_at", "orderNo")
    database = job_of(printed).data.dataset.whole
    assert database.tables["claims"].times.tolist() == (19732 + ROWS).tolist()
    assert database.tables["store_id"].count == 12


def test_ratings_are_a_graph_only_if_nothing_else_is_referred_to(cli):
    ratings = {"user": ROWS % 7, "film_id": ROWS % 20}
    write({"ratings": ratings, "notes": {"text": ["a", "b"]}})
    assert list(tables_of(cli("inspect shop"))) == ["nodes", "edges"]
    write({"films": {"id": ROWS[:20]}})
    assert tables_of(cli("inspect shop"))["ratings"]["refers"] == {"film_id": "films"}


def test_subfolders_count_but_our_own_outputs_do_not(cli):
    events = {"user_id": ROWS % 5}
    write({"people/user": {"id": ROWS[:5]}, "a/events": events, "b/events": events})
    write({".old/user": events, "model/rows": events})
    Path("shop/model/MLmodel").touch()
    with prediction_file(Path("shop/predictions.csv")) as scratch:
        scratch.write_text("user_id,prediction\n1,0\n")
    Path("shop/visits").mkdir()
    pd.DataFrame(events).to_parquet("shop/visits/part-0.parquet")
    assert list(tables_of(cli("inspect shop"))) == ["a_events", "b_events", "user", "visits"]


def database(script, **tables):
    with closing(sqlite3.connect("shop.db")) as connection:
        connection.executescript(script)
        for name, columns in tables.items():
            pd.DataFrame(columns).to_sql(name, connection, if_exists="append", index=False)


def test_sqlite_declares_some_and_the_rest_is_proposed(cli):
    database(
        """
        CREATE TABLE folk (n INTEGER PRIMARY KEY AUTOINCREMENT, age);
        CREATE TABLE lands (n INTEGER PRIMARY KEY, iso UNIQUE);
        CREATE TABLE slots (a, b, PRIMARY KEY (a, b));
        CREATE TABLE sales (
            id, who REFERENCES FOLK, goes REFERENCES lands (ISO), a, b, day, won,
            FOREIGN KEY (a, b) REFERENCES slots (a, b)
        );
        CREATE VIEW wins AS SELECT * FROM sales;
        CREATE VIRTUAL TABLE search USING fts5(body);
        """,
        folk={"age": ROWS[:9]},
        lands={"iso": ["NA", "FR"]},
        sales={
            "id": ROWS,
            "who": [None, *(ROWS[1:] % 2 + 1).tolist()],
            "goes": ["NA", "FR"] * 30,
            "day": dates(ROWS),
            "won": ROWS % 2,
        },
        calls={"sale_id": ROWS // 2},
    )
    printed = cli("inspect shop.db --label won")
    tables = tables_of(printed)
    keys = {name: table.get("key") for name, table in tables.items()}
    assert keys == {"folk": "n", "lands": "iso", "slots": None, "sales": "id", "calls": None}
    assert tables["sales"]["refers"] == {"who": "folk", "goes": "lands"}
    assert tables["calls"]["refers"] == {"sale_id": "sales"}
    assert "The foreign key 'a', 'b' is not followed" in prose(printed)
    sales = job_of(printed).data.dataset.whole.tables["sales"]
    assert sales.reference("who").rows[:3].tolist() == [-1, 1, 0]


@pytest.mark.parametrize("name", ["no", "007", "a: [b] #c", "x\ny: 1", "é\x85\u2028z", "*a", "<<"])
def test_any_name_is_safe(cli, name):
    database(
        f"""
        CREATE TABLE "{name}" ("{name}" PRIMARY KEY, "{name}!");
        CREATE TABLE rows ("{name}" REFERENCES "{name}", label);
        """,
        **{name: {name: ROWS, f"{name}!": ROWS}, "rows": {name: ROWS, "label": ROWS % 2}},
    )
    rows = job_of(cli("inspect shop.db")).data.dataset.whole.tables["rows"]
    assert [(own.column, own.table) for own in rows.references] == [(name, name)]
