"""From bytes to tables: encodings, forms of files, and the spellings of numbers and dates."""

from datetime import datetime, timedelta
from pathlib import Path

import networkx as nx
import numpy as np
import pandas as pd
import pytest
import scipy.io
import scipy.sparse as sp

from stillgraph import StillgraphError
from stillgraph.data.own import frames
from stillgraph.data.own.delimited import parse_table
from stillgraph.data.own.layout import Expected
from stillgraph.data.own.numbers import is_dates, is_numeric, numbers
from stillgraph.data.own.options import Options
from stillgraph.data.own.sources import open_tables
from stillgraph.data.own.times import Times, date_columns, edge_times, time_columns
from stillgraph.data.own.vectors import with_vectors_spread


def table_of(**columns):
    return frames.from_frame(pd.DataFrame(columns), "the table")


def rows_of(table):
    return list(zip(*map(table.texts, range(len(table.names))), strict=True))


def edges_in(name, text=None, **options):
    if text is not None:
        Path(name).write_bytes(text if isinstance(text, bytes) else text.encode())
    return open_tables(name, None, None, Options(**options), None).edges


@pytest.mark.parametrize(
    ("saved", "given"),
    [("cp1251", "cp1251"), ("utf-16-be", "UTF-16BE"), ("utf-16", "cp1251"), ("utf-8-sig", "cp850")],
)
def test_an_encoding_is_named_or_marked(saved, given):
    content = "source,target\nМосква,Киев\n".encode(saved)  # noqa: RUF001
    assert rows_of(edges_in("e.csv", content, encoding=given)) == [("Москва", "Киев")]


@pytest.mark.parametrize("name", ["klingon", "hex"])
def test_an_unknown_encoding(name):
    with pytest.raises(StillgraphError, match=f"'{name}' is no encoding"):
        edges_in("e.csv", "a,b\n", encoding=name)


def test_xml_declares_its_own_encoding():
    nx.write_graphml(nx.DiGraph([("Zoë", "René")]), "g.graphml", encoding="iso-8859-1")
    assert rows_of(edges_in("g.graphml")) == [("Zoë", "René")]


@pytest.mark.parametrize("blank", ['""', ""])
def test_a_blank_in_a_lone_column_keeps_its_place(blank):
    text = f'smiles\nCC\n{blank}\n# a note\nC#N\n""\n\n'
    table = parse_table(text, "new.csv", Expected(lambda row: "smiles" in row))
    assert table.texts(0).tolist() == ["CC", "", "C#N", ""]
    assert table.lines.tolist() == [2, 3, 5, 6]


def test_json_lines_keep_their_text_and_their_lines():
    text = '{"u": "007", "v": 9007199254740993}\n\n{"v": "2024-01-01", "u": 7, "kind": null}\n'
    table = edges_in("e.json", text)
    assert rows_of(table) == [("007", "9007199254740993", ""), ("7", "2024-01-01", "")]
    assert table.place(1) == "line 3"
    with pytest.raises(StillgraphError, match="line 4 is not"):
        edges_in("e.json", text + '{"u": 1,\n')


def test_a_workbook_gives_its_sheet_of_nodes_too():
    with pd.ExcelWriter("e.xlsx") as book:
        pd.DataFrame({"id": ["a", "b"], "age": [3, 4]}).to_excel(
            book, sheet_name="Nodes", index=False
        )
        pd.DataFrame({"u": ["a"], "v": ["b"]}).to_excel(book, sheet_name="Edges", index=False)
    tables = open_tables("e.xlsx", None, None, Options(), None)
    assert (rows_of(tables.nodes), rows_of(tables.edges)) == (
        [("a", "3"), ("b", "4")],
        [("a", "b")],
    )


def test_a_workbook_with_two_sheets_that_fit_is_refused():
    with pd.ExcelWriter("e.xlsx") as book:
        for name in ("May", "June"):
            pd.DataFrame({"u": ["007"], "v": [7]}).to_excel(book, sheet_name=name, index=False)
    with pytest.raises(StillgraphError, match=r"'May', 'June'.*give the name 'edges'"):
        edges_in("e.xlsx")


def test_parquet_files_in_a_folder_keep_all_columns_and_their_folders_text():
    for folder, columns in (("zone=007", {"u": [1]}), ("zone=8", {"u": [2], "note": ["new"]})):
        Path("parts", folder).mkdir(parents=True)
        pd.DataFrame(columns).to_parquet(f"parts/{folder}/0.parquet")
    assert rows_of(frames.from_parquet(Path("parts"))) == [("1", "", "007"), ("2", "new", "8")]


def test_a_dictionary_counts_once_but_repeated_text_in_full(monkeypatch):
    names = np.array([f"{i:0200}" for i in range(1000)], object)[np.arange(60_000) % 1000]
    pd.DataFrame({"name": pd.Categorical(names), "n": 1}).to_parquet("coded.parquet")
    pd.DataFrame({"name": names}).to_parquet("plain.parquet")
    monkeypatch.setattr(frames, "free_memory", lambda: 6_000_000)
    table = frames.from_parquet(Path("coded.parquet"))
    assert (table.names, table.categorical) == (["name", "n"], {"name"})
    assert table.texts(0).tolist() == names.tolist()
    with pytest.raises(StillgraphError, match="a third of the free memory"):
        frames.from_parquet(Path("plain.parquet"))


@pytest.mark.parametrize(
    ("text", "names"),
    [
        ("drug1,drug2\nD1,D2\nD2,D3\n", ["drug1", "drug2"]),
        ("Bait_A,Bait_B\nP1,P2\nP2,P3\n", ["Bait_A", "Bait_B"]),
        ("from9 to9 score\nP1 P2 400\nP2 P3 150\n", ["from9", "to9", "score"]),
        ("gene1,gene2\ngene2,gene3\n", ["column 1", "column 2"]),
        ("a b NA\nc d 2\n", ["column 1", "column 2", "column 3"]),
    ],
)
def test_headers_with_numbered_names(text, names):
    table = edges_in("e.txt", text)
    assert (table.names, len(table)) == (names, 2)


def test_a_first_row_that_may_be_a_header_or_an_edge():
    with pytest.raises(StillgraphError, match=r"line 1: 'user1', 'user2' may be .* --source"):
        edges_in("e.csv", "user1,user2\nuser17,user30\n")
    assert len(edges_in("e.csv", source="user1", target="user2")) == 1
    assert len(edges_in("e.csv", source="column 1", target="column 2")) == 2


@pytest.mark.parametrize("users", [5, 6, 7, 12])
@pytest.mark.parametrize("form", ["titles", "numbers", "blanks", "npz", "mtx"])
def test_a_matrix_of_users_by_items(form, users):
    items = ["Alien", "Brazil", "Casino", "Dune", "Elf", "Fargo"] if form == "titles" else None
    ratings = (np.add.outer(np.arange(users), np.arange(6)) % 3 == 0) * np.arange(1, 7)
    frame = pd.DataFrame(ratings, [f"u{i}" for i in range(users)], items or range(11, 17))
    name = f"r.{form}" if form in ("npz", "mtx") else "r.csv"
    if form in ("npz", "mtx"):
        write = sp.save_npz if form == "npz" else scipy.io.mmwrite
        write(name, sp.coo_array(frame := pd.DataFrame(ratings)))
        frame = frame.rename(lambda i: i + (form == "mtx")).rename(
            columns=lambda i: i + (form == "mtx")
        )
    else:
        (frame.replace(0, None) if form == "blanks" else frame).to_csv(name, index_label="who")
    table = edges_in(name)
    expected = {(str(u), str(i), str(r)) for (u, i), r in frame.stack().items() if r}
    assert set(rows_of(table)) == expected
    assert table.two_sided == (users != 6 or name == "r.csv")


def test_a_wide_table_of_edges_is_no_matrix():
    rows = "".join(f"{i},{i + 1},0,0,0,{i % 2}\n" for i in range(20))
    table = edges_in("e.csv", "child,parent,a,b,c,d\n" + rows)
    assert (len(table), table.two_sided) == (20, False)


@pytest.mark.parametrize(
    "marks", [",.", ".,", " ,", " .", "\u00a0,", "\u202f,", "\u2009.", "'.", "\u2019."]
)
def test_any_separator_of_thousands(marks):
    values = [3674.59, -1234567.5, 12.25, 5000, 7_000_000]
    written = [f"{v:,}".translate(str.maketrans(",.", marks)) for v in values]
    table = with_vectors_spread(table_of(income=[*written, "NA"]), ())
    assert is_numeric(table, 0)
    np.testing.assert_array_equal(numbers(table, 0, dtype=np.float64), [*values, np.nan])


def test_indian_groups_and_both_decimal_marks():
    assert numbers(table_of(a=["1,23,456", "1,000"]), 0).tolist() == [123456, 1000]
    assert numbers(table_of(a=["1.5", "2,5"]), 0).tolist() == [1.5, 2.5]


MOMENTS = [datetime(1999, 2, 1, 15, 4), datetime(2023, 1, 31, 9, 30), datetime(2024, 11, 5, 0, 7)]


@pytest.mark.parametrize(
    "spelling",
    [
        *("%d/%m/%Y", "%m/%d/%Y", "%d.%m.%Y", "%d-%m-%Y %H:%M", "%m/%d/%y", "%d.%m.%y", "%Y/%m/%d"),
        *("%m/%d/%Y %I:%M %p", "%d/%m/%Y, %H:%M:%S", "%Y-%m-%d %H:%M:%S UTC", "%Y-%m-%dT%H:%MZ"),
        *("%d %b %Y", "%B %d, %Y", "%d-%b-%y", "%a, %d %b %Y %H:%M:%S GMT", "%A, %B %d, %Y"),
        *("%a %b %d %H:%M:%S +0000 %Y", "%Y-%m", "%m/%Y", "%b %Y", "%Y%m%d", "%Y.%m.%d"),
    ],
)
def test_dates_in_any_unambiguous_spelling(spelling):
    written = [moment.strftime(spelling) for moment in MOMENTS]
    table = table_of(joined=[*written, ""])
    since = [datetime.strptime(text, spelling) - datetime(1970, 1, 1) for text in written]
    expected = [span / timedelta(days=1) for span in since]
    np.testing.assert_allclose(Times.of(table, 0).values, [*expected, np.nan], rtol=1e-12)
    assert time_columns(table) == [0]
    assert table.is_plain(0) or not is_numeric(table, 0)


@pytest.mark.parametrize(
    ("dates", "cause"),
    [
        (["01/01/2024", "01/02/2024"], "row 2: '01/02/2024' .* with the day or with the month"),
        (["13/01/2024", "14/01/2024", "01/13/2024"], "row 3: '01/13/2024' .* is no date"),
        (["2024-01-31", "2024-02-30"], "row 2: '2024-02-30' .* is no date"),
        (["2024-01-31", "now"], "row 2: 'now' .* is no date"),
    ],
)
def test_dates_that_are_ambiguous_or_wrong(dates, cause):
    with pytest.raises(StillgraphError, match=cause):
        Times.of(table_of(joined=dates), 0)


@pytest.mark.parametrize("text", ["May", "1.2.10", "10.0.0.1", "12:30", "555-12-3456", "March 5"])
def test_what_is_no_date(text):
    assert not is_dates(table_of(a=[text]), 0)


def test_the_columns_that_give_times():
    table = table_of(
        seen=[1.6e12, 1.7e12], price=[5, 1.6e9], year=[1, 2], paid=["2020-01-01", ""], update=[1, 2]
    )
    assert (time_columns(table), date_columns(table)) == ([0, 2, 3], [3])
    table = table_of(date_of_birth=["1980-01-01", "1990-01-01"], offset=[1.7e9, 1.7e9 + 100])
    assert (time_columns(table), date_columns(table)) == ([], [0])


@pytest.mark.parametrize("of_edges", [1, 10**3, 10**6, 10**9, "dates"])
@pytest.mark.parametrize("of_rows", [1, 10**3, 10**9, "dates"])
def test_times_in_different_units_are_brought_to_one(of_rows, of_edges):
    seconds = 1_600_000_123 + np.arange(5) * 90_001
    rows, edges = (
        table_of(t=seconds.astype("M8[s]").astype(str) if unit == "dates" else seconds * unit)
        for unit in (of_rows, of_edges)
    )
    times = Times.of(rows, 0)
    assert edge_times(edges, 0, times).tolist() == times.values.tolist()


def test_times_that_cannot_be_compared():
    with pytest.raises(StillgraphError, match="'t' holds numbers, but the time column"):
        edge_times(table_of(t=[2020, 2021]), 0, Times.of(table_of(t=[1.6e9, 1.7e9]), 0))
