"""Where commands put things, and what they check before they work."""

import os
import shutil
import sqlite3
import subprocess
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import numpy as np
import optuna
import psutil
import pytest
from hydra.core.override_parser.overrides_parser import OverridesParser
from support import STILLGRAPH, TINY, mlflow_runs, read, write_two_rings

from stillgraph import StillgraphError, files, load
from stillgraph.experiments.launching import jobs
from stillgraph.experiments.launching.quoting import quote_where_needed
from stillgraph.experiments.tracking.store import open_experiment, open_store
from stillgraph.persistence import saving
from stillgraph.tuning import steps

FIT = "fit --edges edges.csv --nodes nodes.csv --model gesn --budget 0.01"
OWN = "dataset=files dataset.nodes=nodes.csv dataset.label=label dataset.n_splits=2 model.units=8"
SEARCH = f"search {TINY} n_seeds=1 measures=[] hydra.sweeper.n_trials=1"


@pytest.fixture(autouse=True)
def tables():
    write_two_rings()


@pytest.fixture
def no_work(monkeypatch):
    for owner, name in ((steps, "search"), (jobs, "fit_trial"), (jobs, "refit")):
        monkeypatch.setattr(owner, name, lambda *_: pytest.fail("the work has started"))


def save(number):
    content = {"number": number, "task": "link", "encoding": None, "request": None}
    saving.write_model(Path("model"), content, {"weights": np.full(4, number)})


def check_saved():
    content, arrays = saving.read_model(Path("model"))
    assert arrays["weights"][0] == content["number"]
    return content["number"]


def test_a_second_save_waits_for_the_first(monkeypatch):
    write, second = saving.replace_model, threading.Thread(target=save, args=(2,))

    def pausing(*arguments):
        if second.ident is None:  # the first holds the lock, but has written nothing
            second.start()
            second.join(0.5)
        write(*arguments)

    monkeypatch.setattr(saving, "replace_model", pausing)
    save(1)
    second.join()
    assert check_saved() == 2


def test_many_writers_and_readers_always_find_a_whole_model():
    with ThreadPoolExecutor(6) as pool:
        list(pool.map(lambda number: (save(number), check_saved()), range(120)))
    assert len(list(Path("model").glob("weights-*"))) == 1
    assert not list(Path("model").rglob(".*"))


def test_overlapping_fits_each_record_their_own_model_and_say_so(cli, monkeypatch):
    search = steps.search

    def overlapped(*given):
        monkeypatch.setattr(steps, "search", search)
        assert "another process" not in cli(f"{FIT} --seed 1")
        return search(*given)

    monkeypatch.setattr(steps, "search", overlapped)
    assert "replaces a model that another process saved" in cli(FIT)
    ids = [run.info.run_id for run in mlflow_runs("fit")]
    first, last = (saving.read_index(Path("mlartifacts", i, "artifacts/model")) for i in ids)
    assert first != last == saving.read_index(Path("model"))


@pytest.mark.parametrize("damage", [b"", b'{\n  "form', bytes(100)])
def test_a_damaged_index_is_named_and_replaced(damage):
    save(1)
    Path("model/model.json").write_bytes(damage)
    with pytest.raises(StillgraphError, match=r"model\.json is damaged"):
        load("model")
    save(2)
    assert check_saved() == 2
    Path("model/model.json").write_bytes(damage)
    Path("model/MLmodel").write_text("flavors: {sklearn: {}}")
    with pytest.raises(StillgraphError, match="another program's"):
        save(3)


@pytest.mark.slow
def test_fit_saves_its_model_when_nobody_reads_its_output():
    reader, writer = os.pipe()
    os.close(reader)
    done = subprocess.run(
        [*STILLGRAPH, *FIT.split()], stdout=writer, stderr=subprocess.PIPE, text=True
    )
    os.close(writer)
    assert (done.returncode, "pipe" in done.stderr) == (0, False)
    assert list(load("model").classes_) == ["a", "b"]
    assert len(mlflow_runs("fit")) == 1


@pytest.mark.parametrize("out", ["nodes.csv/model", "x" * 300, "dangling", "/proc/model"])
def test_a_folder_that_cannot_be_written_is_refused_before_the_work(refusal, no_work, out):
    Path("dangling").symlink_to("nowhere/at/all")
    for line in (f"{FIT} --out {out}", f"rerun 0 --out {out}", f"report --out {out}"):
        assert f"cannot write to {out}" in refusal(line)
    assert out in refusal(f"{SEARCH} hydra.sweep.dir={out}")


def test_a_run_in_a_folder_that_takes_no_files_is_one_message(refusal, no_work):
    Path("out/run.log").mkdir(parents=True)
    assert "with hydra.run.dir" in refusal(f"run {TINY} hydra.run.dir=out hydra.job.name=run")


def test_a_bad_experiment_is_refused_before_the_work_with_the_commands_own_option(refusal, no_work):
    client, number = open_experiment("gone")
    client.delete_experiment(number)
    for line in (f"run {TINY}", SEARCH):
        assert refusal(line, "mlflow_experiment=gone").endswith("with mlflow_experiment")
    for name, cause in {"gone": "was deleted", " ": "is blank", "x" * 501: "501 char"}.items():
        message = refusal(FIT, "--experiment", name)
        assert cause in message
        assert message.endswith("with --experiment")
    assert not Path("model").exists()


def overwrite_a_table(path, table):
    with closing(sqlite3.connect(path)) as database:
        query = "SELECT (rootpage - 1) * page_size FROM sqlite_master, pragma_page_size"
        (start,) = database.execute(f"{query} WHERE name = ?", (table,)).fetchone()
    with path.open("rb+") as file:
        file.seek(start)
        file.write(b"\xff" * 100)


@pytest.mark.parametrize(
    "damage",
    [
        lambda path, _: path.write_text("These are my notes.\n" * 99),
        lambda path, _: os.truncate(path, path.stat().st_size // 2),
        overwrite_a_table,
    ],
)
def test_a_damaged_store_is_named_before_the_work(refusal, no_work, workspace, damage):
    optuna.storages.RDBStorage("sqlite:///optuna.db").engine.dispose()
    damage(Path("optuna.db"), "trials")
    assert f"{workspace}/optuna.db is damaged" in refusal(f"{SEARCH} seed=1")
    Path("optuna.db").unlink()
    damage(Path("mlflow.db"), "metrics")
    for line in (FIT, f"run {TINY}", "sync"):
        assert f"{workspace}/mlflow.db is damaged" in refusal(line)


@pytest.mark.slow
def test_other_unusable_stores_are_one_message(refusal, no_work, monkeypatch):
    Path("journal").write_text("These are\nmy notes.\n")
    for address, cause in {
        "journal:///journal": "journal is damaged",
        "sqlite:///mlflow.db": "need a database each",
        "sqlite:///new.db?timeout=soon": "cannot use hydra.sweeper.storage",
    }.items():
        assert cause in refusal(SEARCH, f"hydra.sweeper.storage='{address}'")
    for address, cause in {
        "databricks": "does not support Databricks",
        "sqlite:///:memory:": "names no file",
        "sqlite:///mlflow.db?timeout=soon": "cannot use MLFLOW_TRACKING_URI",
        "sqlite:///.": "is not a file",
        "nonsense://": "cannot use MLFLOW_TRACKING_URI",
    }.items():
        monkeypatch.setenv("MLFLOW_TRACKING_URI", address)
        assert cause in refusal(FIT)


@pytest.mark.parametrize(
    ("folder", "address"),
    [
        ("what? a%20b #é", None),
        ("what? a%20b #é", "sqlite:///{}/mlflow.db"),
        ("plain", "sqlite:///mlflow.db?timeout=30"),
    ],
)
@pytest.mark.slow
def test_the_stores_stay_in_a_workspace_of_any_name(cli, workspace, monkeypatch, folder, address):
    here = workspace / "parent" / folder
    here.mkdir(parents=True)
    shutil.move("mlflow.db", here)
    monkeypatch.chdir(here)
    if address:
        monkeypatch.setenv("MLFLOW_TRACKING_URI", address.format(here))
        monkeypatch.setenv("STILLGRAPH_STORAGE", address.format(here).replace("mlflow", "optuna"))
    cli(SEARCH)
    assert "1 already done" in cli(SEARCH)
    assert "metrics: all" in cli(f"rerun {mlflow_runs('study')[0].info.run_id}")
    assert list(here.parent.iterdir()) == [here]
    assert sorted(path.name for path in here.glob("*.db*") if path.suffix != ".lock") == [
        "mlflow.db",
        "optuna.db",
    ]


def test_fit_renames_and_removes_no_open_file_as_windows_would_refuse(cli, workspace, monkeypatch):
    def refusing(act):
        def wrapped(path, *more, **options):
            if str(Path(path).absolute()) in [file.path for file in psutil.Process().open_files()]:
                raise PermissionError(13, "The file is in use", str(path))
            return act(path, *more, **options)

        return wrapped

    here = workspace / "new? a%20b"  # its store is new, so this also makes one under such a name
    here.mkdir()
    for table in ("nodes.csv", "edges.csv"):
        shutil.move(table, here)
    monkeypatch.chdir(here)
    for name in ("replace", "rename", "unlink"):
        monkeypatch.setattr(files.os, name, refusing(getattr(os, name)))
    cli(FIT)
    (run,) = mlflow_runs("fit")
    load(open_store().download_artifacts(run.info.run_id, "model", str(workspace)))
    assert not [*Path(".stillgraph").rglob("*.lock"), *Path("model").glob(".*")]


def test_chdir_moves_no_store_no_data_and_no_relative_path(cli, workspace):
    own = f"{OWN} dataset.edges=edges.csv hydra.job.chdir=true"
    cli(f"run {own}")
    cli(f"run -m {own} model.radius=1,2")
    cli(f"search {own} n_seeds=1 hydra.sweeper.n_trials=2 hydra.sweeper.n_jobs=2")
    assert (len(mlflow_runs("run")), len(mlflow_runs("trial"))) == (3, 2)
    for name in ("mlflow.db", "mlartifacts", "optuna.db", "data", ".stillgraph"):
        assert list(workspace.rglob(name)) == [workspace / name]


def test_a_path_with_an_accent_needs_no_quotes(cli, refusal):
    shutil.copy("edges.csv", "arêtes.csv")
    cli(f"run {OWN} dataset.edges=arêtes.csv hydra.run.dir=résultat")
    cli(f"run -m {OWN} dataset.edges=edges.csv,arêtes.csv hydra.sweep.dir=série")
    cli(f"search {OWN} dataset.edges=arêtes.csv hydra.sweeper.n_trials=1 hydra.sweep.dir=étude")
    for folder in ("résultat", "série/1", "étude"):
        assert read(f"{folder}/result.json")["config"]["dataset"]["edges"] == "arêtes.csv"
    assert """'dataset.edges="a[1].csv"'""" in refusal(f"run {OWN} dataset.edges=a[1].csv")


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("données/l'arête n°1.csv", "données/l'arête n°1.csv"),
        ("C:\\données\\图.csv", "C:\\données\\图.csv"),
        ("é\\,a.csv", "é,a.csv"),
        ("R&D/#1.csv", "R&D/#1.csv"),
        ("${data_dir}/é", "${data_dir}/é"),
        ("[âge, 'a,b', 3]", ["âge", "a,b", 3]),
        (
            "{id:numéro,ignore:[é],undirected:true}",
            {"id": "numéro", "ignore": ["é"], "undirected": True},
        ),
    ],
)
def test_quoting_keeps_the_meaning_of_a_value(text, value):
    (override,) = OverridesParser.create().parse_overrides([quote_where_needed(f"key={text}")])
    assert override.value() == value
