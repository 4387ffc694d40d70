import os
import shutil
import sys
from contextlib import ExitStack
from pathlib import Path

import psycopg
import pytest
from hypothesis import given
from hypothesis import strategies as st
from servers import PASSWORD, pgbouncer, postgres, wait_for
from support import STILLGRAPH, TINY, composed, mlflow_runs, read, shell

from stillgraph import StillgraphError
from stillgraph.addresses import concealed, without_passwords
from stillgraph.experiments.launching import jobs
from stillgraph.experiments.overrides import STORAGE
from stillgraph.experiments.study import studies

SEARCH = f"search {TINY} n_seeds=1 hydra.sweep.dir=out"


@pytest.fixture(scope="module")
def server():
    with postgres("optuna", "mlflow") as port:
        yield f"postgresql://stillgraph:{PASSWORD}@127.0.0.1:{port}/optuna"


@pytest.fixture(params=["sqlite", "journal", pytest.param("postgresql", marks=pytest.mark.slow)])
def address(request, tmp_path):
    if request.param == "postgresql":
        return request.getfixturevalue("server")
    return f"{request.param}:///{tmp_path}/studies"


def leaks(folder):
    files = [path for path in Path(folder).rglob("*") if path.is_file()]
    return [path for path in files if PASSWORD.encode() in path.read_bytes()]


@pytest.mark.slow
def test_another_workspace_resumes_a_study_but_not_while_it_runs(
    cli, refusal, address, workspace, monkeypatch
):
    line = f"{SEARCH} hydra.sweeper.storage={address}"
    printed = cli(f"{line} hydra.sweeper.n_trials=2")
    first = read("out/selection.json")
    with studies.open_study(first["study"]["name"], address, "maximize"):
        (workspace / "other").mkdir()
        shutil.copy("mlflow.db", "other")
        monkeypatch.chdir("other")
        assert "another process is running the study" in refusal(line)
    printed += cli(f"{line} hydra.sweeper.n_trials=2")
    assert "2 already done" in printed
    assert read("out/selection.json")["choices"] == first["choices"]
    assert PASSWORD not in printed + cli(f"{line} --cfg hydra")
    assert not leaks(workspace)


def ask(server, query):
    with psycopg.connect(server, autocommit=True) as connection:
        return connection.execute(query).fetchall()


def lock_holders(server):
    return ask(server, "SELECT pid FROM pg_locks WHERE locktype = 'advisory'")


def is_busy(address, name):
    try:
        with studies.open_study(name, address, "maximize"):
            return False
    except StillgraphError as error:
        return "another process is running" in str(error)


@pytest.mark.slow
def test_the_lock_outlasts_the_servers_idle_timeouts_and_is_released(server):
    limits = "-cidle_session_timeout%3D500%20-cidle_in_transaction_session_timeout%3D500"
    impatient = f"{server}?options={limits}"
    with studies.open_study("idle", impatient, "maximize") as held:
        held.check_lock()
        with psycopg.connect(impatient, autocommit=True) as younger:
            alive = f"SELECT 1 FROM pg_stat_activity WHERE pid = {younger.info.backend_pid}"
            wait_for(lambda: not ask(server, alive))
        assert is_busy(server, "idle")
        ((holder,),) = lock_holders(server)
        vacuum_waits_for = f"SELECT backend_xmin FROM pg_stat_activity WHERE pid = {holder}"
        assert ask(server, vacuum_waits_for) == [(None,)]
    assert not lock_holders(server)


@pytest.mark.slow
def test_the_lock_holds_and_is_released_behind_pgbouncer(cli, server):
    port = server.rpartition(":")[2].partition("/")[0]
    with pgbouncer(port) as pooler:
        pooled = server.replace(f":{port}/", f":{pooler}/")
        with studies.open_study("pooled", pooled, "maximize"):
            assert is_busy(pooled, "pooled")
        assert not lock_holders(server)
        assert "[3/3]" in cli(f"{SEARCH} hydra.sweeper.n_trials=3 seed=7 {STORAGE}={pooled}")


@pytest.mark.parametrize(("seed", "rival"), [(11, None), (12, "stays"), (13, "leaves")])
@pytest.mark.slow
def test_a_lost_lock_is_taken_again_unless_a_second_driver_got_in(
    cli, refusal, server, monkeypatch, seed, rival
):
    name = f"lost-{seed}"
    line = f"{SEARCH} hydra.sweeper.n_trials=2 seed={seed} {STORAGE}={server}"
    fit, busy, rivals = jobs.fit_trial, [], ExitStack()

    def losing_the_lock(*arguments):
        busy.append(is_busy(server, name))
        if len(busy) == 1:
            ((holder,),) = lock_holders(server)
            ask(server, f"SELECT pg_terminate_backend({holder}, 60000)")
            if rival:
                rivals.enter_context(studies.open_study(name, server, "maximize"))
            if rival == "leaves":
                rivals.close()
        return fit(*arguments)

    monkeypatch.setattr(studies, "study_name", lambda *_: name)
    monkeypatch.setattr(jobs, "fit_trial", losing_the_lock)
    with rivals:
        if rival:
            assert "another process has taken the study up" in refusal(line)
            assert not mlflow_runs("trial")
        else:
            assert "has been taken again" in cli(line)
            assert busy == [True, True]
    assert f"{0 if rival else 2} already done" in cli(line)


@pytest.mark.slow
def test_long_names_fit_mlflows_tables_in_postgresql(cli, refusal, server, monkeypatch):
    address = server.replace("/optuna", "/mlflow").replace("postgresql", "postgresql+psycopg")
    monkeypatch.setenv("MLFLOW_TRACKING_URI", address)
    penalties = ",".join(f"{i}.125" for i in range(60))
    cli(f"run {TINY} readout.penalties=[{penalties}]")
    (run,) = mlflow_runs("run")
    assert (run.info.status, len(run.info.run_name)) == ("FINISHED", 250)
    assert run.data.tags["full_name"].endswith(f"{penalties}]")
    assert "has 300 characters" in refusal(f"run {TINY} mlflow_experiment={'x' * 300}")
    name = f"hydra.sweeper.study_name={'x' * 600}"
    assert "[1/1]" in cli(f"{SEARCH} hydra.sweeper.n_trials=1 {STORAGE}={server} {name}")


def test_postgresql_without_the_extra_names_it(refusal, monkeypatch):
    monkeypatch.setitem(sys.modules, "psycopg", None)
    assert ".[postgres]" in refusal(f"{SEARCH} {STORAGE}=postgresql://me@127.0.0.1:1/db")
    monkeypatch.setenv("MLFLOW_TRACKING_URI", "postgresql+psycopg://me@127.0.0.1:1/db")
    assert ".[postgres]" in refusal(f"run {TINY}")


def test_a_sampler_that_cannot_run_is_refused_before_the_study(refusal, monkeypatch):
    monkeypatch.setitem(sys.modules, "cmaes", None)
    assert "pip install cmaes" in refusal(f"{SEARCH} hydra/sweeper/sampler=cmaes")
    assert not Path("optuna.db").exists()


@pytest.mark.slow
def test_a_password_in_the_environment_reaches_no_dump(cli, server, monkeypatch):
    monkeypatch.setenv("STILLGRAPH_STORAGE", server)
    cli(f"{SEARCH} hydra.sweeper.n_trials=1 seed=6 hydra/launcher=submitit_local")
    assert len(mlflow_runs("trial")) == 1
    assert not leaks(".")
    assert not Path("optuna.db").exists()


@pytest.mark.slow
def test_a_bad_storage_is_one_message_without_its_password(refusal, server):
    wrong = server.replace(PASSWORD, f"{PASSWORD}2")
    for address, cause in {
        wrong: "password authentication failed",
        "optuna.db": "must be sqlite:///FILE",
        f"mysql://me:{PASSWORD}@127.0.0.1:1/optuna": "needs a driver",
        f"{server}(": "store failed",
    }.items():
        message = refusal(SEARCH, f"hydra.sweeper.storage={address}")
        assert cause in message
        assert PASSWORD not in message


@given(st.text("abc:@/%#&=", min_size=1))
def test_any_password_is_left_out(password):
    assert without_passwords(f"see x://me:{password}@host:1/db") == "see x://me@host:1/db"


def test_an_address_without_a_password_is_kept():
    for address in ("sqlite:///a@b.db", "http://host:5000/a", "postgresql://me@host:1/db"):
        assert concealed(address, STORAGE) == address
    assert without_passwords("x://h/d?password=p&a=1") == "x://h/d?a=1"


def test_a_journal_that_ends_in_half_a_line_goes_on(cli):
    line = f"{SEARCH} hydra.sweeper.storage=journal:///log"
    cli(f"{line} hydra.sweeper.n_trials=2")
    os.truncate("log", Path("log").read_bytes().rindex(b'"datetime_complete"'))
    assert "1 already done" in cli(f"{line} hydra.sweeper.n_trials=3")
    assert "3 already done" in cli(f"{line} hydra.sweeper.n_trials=3")


@pytest.mark.slow
def test_one_override_makes_a_search_parallel(cli):
    line = f"{SEARCH} hydra.sweeper.n_trials=2 threads=1 hydra.sweeper.storage=null"
    for preset, count in (("local", 1), ("joblib", 1), ("slurm", 16)):
        assert composed("search", f"hydra/launcher={preset}").hydra.sweeper.n_jobs == count
    shell([*STILLGRAPH, *line.split(), "hydra/launcher=parallel", "hydra.launcher.n_jobs=2"])
    parallel = read("out/selection.json")["choices"]
    cli(f"{line} hydra.sweeper.n_jobs=2")
    assert read("out/selection.json")["choices"] == parallel


@pytest.mark.parametrize("command", ["search", "run -m"])
def test_slurm_where_there_is_none(refusal, monkeypatch, command):
    monkeypatch.setenv("PATH", "")
    assert "Slurm could not run" in refusal(f"{command} {TINY} hydra/launcher=slurm")
