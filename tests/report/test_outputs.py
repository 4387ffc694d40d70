"""A command replaces and removes only files that stillgraph wrote."""

import hashlib
import json
from pathlib import Path

import pytest
from support import TINY, read

from stillgraph import outputs
from stillgraph.errors import StillgraphError
from stillgraph.outputs import LEDGER, check_replaceable, write_files
from stillgraph.report.overview import write_overview

OUT = Path("out")
SEARCH = f"search {TINY} hydra.sweeper.n_trials=1 n_seeds=1 hydra.sweep.dir=out"


def mine(name, folder=OUT):
    path = folder / name
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("mine")
    return path


def content():
    return {path: path.read_bytes() for path in OUT.rglob("*") if path.is_file()}


@pytest.fixture
def two_results(cli):
    cli(f"run -m {TINY} model.radius=1,2 hydra.sweep.dir=results")


@pytest.mark.usefixtures("two_results")
def test_compare_and_report_leave_a_users_files_alone(cli, refusal):
    ranks = mine("ranks.csv")
    for command, name in {"compare": "scores.csv", "report": "tables"}.items():
        path, before = mine(name), content()
        message = refusal(f"{command} --out out")
        assert f"{path} is in the way" in message
        assert "--out" in message
        assert content() == before
        path.unlink()
        cli(f"{command} --out out")
    cli("compare --out out")
    assert ranks.read_text() == "mine"
    assert "report.html" in read(OUT / LEDGER)["files"]
    edited = mine("summary.md")
    assert str(edited) in refusal("report --out out")


@pytest.mark.usefixtures("two_results")
@pytest.mark.parametrize("command", ["compare", "report"])
@pytest.mark.slow
def test_a_folder_without_a_ledger_is_written_again_and_loses_nothing(cli, command):
    cli(f"{command} --out out")
    (OUT / LEDGER).unlink()
    others = [mine("ranks.csv"), mine("tables/ranks.csv")]
    cli(f"{command} --out out")
    cli(f"{command} --out out")
    assert [path.read_text() for path in others] == ["mine", "mine"]


@pytest.mark.parametrize(
    ("command", "name"),
    [
        (f"run {TINY} hydra.run.dir=out", "metrics.json"),
        (
            "run dataset=pyg dataset.loader=torch_geometric.datasets.KarateClub "
            "dataset.n_splits=1 model=links model.rounds=1 hydra.run.dir=out",
            "pairs.csv",
        ),
        (SEARCH, "trials.csv"),
    ],
)
def test_a_result_replaces_only_a_result(cli, refusal, command, name):
    path = mine(name)
    assert f"{path} is in the way" in refusal(command)
    assert path.read_text() == "mine"
    assert {file.name for file in OUT.glob("*.json")} <= {name}
    path.unlink()
    cli(command)
    cli(command)
    assert not (OUT / LEDGER).exists()


def test_evaluate_and_rerun_refuse_too(cli, refusal):
    cli(SEARCH)
    path = mine("predictions.csv", Path("other"))
    for command in ("evaluate out", f"rerun {read(OUT / 'result.json')['mlflow_run']}"):
        assert f"{path} is in the way" in refusal(f"{command} --out other")
    assert path.read_text() == "mine"


def test_the_report_and_the_overview_share_a_folder(cli):
    cli(f"run {TINY} hydra.run.dir=out/test/digits_knn-gesn")
    ledgers = []
    for _ in range(2):
        cli("report out/test --out out")
        write_overview(OUT, [("digits_knn", "gesn")], {})
        ledgers.append(read(OUT / LEDGER))
    assert ledgers[0] == ledgers[1]
    mine("metrics/test.json")
    with pytest.raises(StillgraphError, match=r"test\.json is in the way"):
        write_overview(OUT, [("digits_knn", "gesn")], {})


def test_stale_files_go_unless_they_were_edited_or_are_another_commands():
    write_files(OUT, {"a": b"1", "sub/stale": b"2", "edited": b"3"}, "compare")
    write_files(OUT, {"b": b"4"}, "report")
    mine("edited")
    write_files(OUT, {"a": b"5"}, "compare")
    assert {path.name for path in content()} == {"a", "b", "edited", LEDGER}
    assert list(read(OUT / LEDGER)["files"]) == ["a", "b"]


def test_what_lay_beside_a_main_file_can_still_be_replaced_by_a_later_command():
    mine("report.html").write_text("<title>stillgraph report</title>")
    mine("metrics/test.json"), mine("scores.csv")
    write_files(OUT, {"report.html": b"new"}, "report")
    write_files(OUT, {"metrics/test.json": b"{}"}, "overview")
    with pytest.raises(StillgraphError, match=r"scores\.csv is in the way"):
        check_replaceable(OUT, ["scores.csv"])


def test_a_write_that_is_cut_short_leaves_nothing_unclaimed(monkeypatch):
    write_files(OUT, {"a": b"old", "b": b"old", "stale": b"old"}, "compare")

    def only_a(path, new):
        if path.name != "a":
            raise KeyboardInterrupt
        path.write_bytes(new)

    with monkeypatch.context() as patch:
        patch.setattr(outputs, "write_bytes", only_a)
        with pytest.raises(KeyboardInterrupt):
            write_files(OUT, {"a": b"new", "b": b"new"}, "compare")
    write_files(OUT, {"a": b"last", "b": b"last"}, "compare")
    assert not (OUT / "stale").exists()


def ledger(files):
    mine(LEDGER).write_text(json.dumps({"format": "stillgraph-files/1", "files": files}))


def test_a_ledger_cannot_reach_outside_its_folder():
    outside = mine("file", Path("outside"))
    entry = {"command": "compare", "sha256": [hashlib.sha256(b"mine").hexdigest()]}
    ledger(dict.fromkeys(["../outside/file", str(outside.absolute()), "link/file", ".."], entry))
    (OUT / "link").symlink_to(outside.parent.absolute())
    with pytest.raises(StillgraphError, match="link is in the way"):
        write_files(OUT, {"link/file": b"1"}, "compare")
    write_files(OUT, {"a": b"1"}, "compare")
    assert outside.read_text() == "mine"


@pytest.mark.parametrize("files", [[], {"a": 1}, {"a": {"command": "x", "sha256": [1]}}])
def test_a_damaged_ledger_is_one_message(files):
    ledger(files)
    with pytest.raises(StillgraphError, match="is damaged; delete it"):
        write_files(OUT, {"a": b"1"}, "compare")
