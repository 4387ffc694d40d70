import json
import os
import shutil
import subprocess
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path

import psycopg
import pytest
import yaml
from mlflow.artifacts import download_artifacts
from servers import PASSWORD, answers, free_port, kill_tree, postgres, wait_for
from support import REPO, STILLGRAPH, TINY, mlflow_runs, read, shell

COMPOSE = ["docker-compose", "-f", REPO / "docker/compose.yaml", "config"]
STUDY = "dataset=wisconsin model.units=64 hydra.sweeper.n_trials=4 n_seeds=1"


def container(buildah, image, command, settings, *volumes):
    """The command line that runs in a new container, as the image's own user."""
    name = shell([*buildah, "from", "--pull-never", image]).strip()
    flags = [f"--env={key}={value}" for key, value in settings.items()]
    flags += [f"--volume={volume}" for volume in volumes]
    return [*buildah, "run", "--isolation=chroot", *flags, name, "--", *command]


@pytest.fixture
def services(buildah, image, monkeypatch):
    """The compose file's own MLflow command, in the image, with loopback for its network."""
    described = json.loads(shell([*COMPOSE, "--format=json"], POSTGRES_PASSWORD=PASSWORD))
    mlflow, port = described["services"]["mlflow"], free_port()
    with ExitStack() as stack:
        database = f"127.0.0.1:{stack.enter_context(postgres('mlflow', 'optuna'))}"

        def local(text):
            text = text.replace("@postgres/", f"@{database}/").replace("0.0.0.0", "127.0.0.1")
            return text.replace("//mlflow:", "//127.0.0.1:").replace("5000", str(port))

        command = [*mlflow["entrypoint"], *map(local, mlflow["command"])]
        server = subprocess.Popen(container(buildah, image, command, mlflow["environment"]))
        stack.callback(kill_tree, server)
        settings = described["services"]["worker"]["environment"]
        settings = {key: local(value) for key, value in settings.items()}
        wait_for(lambda: answers(settings["MLFLOW_TRACKING_URI"]))
        monkeypatch.setenv("MLFLOW_TRACKING_URI", settings["MLFLOW_TRACKING_URI"])
        yield settings


@pytest.fixture
def shared(scratch, mirror):
    """A mirror of Wisconsin's files, which any user can read."""
    folder = scratch / "shared"
    shutil.copytree(Path(mirror, "geom-gcn"), folder / "geom-gcn", dirs_exist_ok=True)
    shell(["chmod", "-R", "a+rX", folder])
    return folder, {"STILLGRAPH_MIRROR": "/mnt", "OMP_NUM_THREADS": "1"}


def test_workers_with_no_disk_in_common_share_the_studies_and_end_with_the_report(
    buildah, image, project, services, shared, cli, monkeypatch
):
    folder, settings = shared
    job = yaml.safe_load((project / "docker/job.yaml").read_text())
    *start, script = job["spec"]["template"]["spec"]["containers"][0]["command"]
    command = [*start, f"id -u; ls -A /project; {script}"]
    pods = [
        container(buildah, image, command, environment, f"{folder}:/mnt:ro")
        for environment in (services | settings | {"JOB_COMPLETION_INDEX": i} for i in (0, 1))
    ]
    with ThreadPoolExecutor() as pool:
        first, second = pool.map(shell, pods)
    assert first.startswith("10001\n")
    assert not {"stillgraph.env", ".git"} & set(first.split())
    assert "The report on 2 result(s)" in first
    assert "The report" not in second

    wisconsin, mine = mlflow_runs("study")
    assert [wisconsin.info.status, mine.info.status] == ["FINISHED"] * 2
    assert wisconsin.data.params["model.reservoir"] == "ideas.shuffle"
    assert wisconsin.data.tags["project_commit"] == "0123abc"
    assert mine.data.metrics["test_accuracy"] > 0.7
    copy = download_artifacts(run_id=wisconsin.info.run_id, artifact_path="source/ideas.py")
    assert Path(copy).read_text() == (project / "ideas.py").read_text()
    with psycopg.connect(services["STILLGRAPH_STORAGE"], password=PASSWORD) as database:
        (trials,) = database.execute("SELECT count(*) FROM trials").fetchone()
    assert len(mlflow_runs("trial")) == trials == 2 * 4
    assert len(mlflow_runs("report")) == 1
    assert "The report on 2 result(s)" in cli("report --from-mlflow")
    monkeypatch.syspath_prepend(project)
    printed = cli(f"rerun {wisconsin.info.run_id} --import ideas.shuffle")
    assert "data: the same" in printed


def test_slurm_runs_a_search_and_a_multirun_through_submitit(slurm, mirror):
    search = [*STILLGRAPH, "search", *STUDY.split(), "threads=1"]
    shell([*search, "hydra/launcher=slurm", "hydra.sweep.dir=slurm"], **slurm)
    local = ["hydra.sweeper.n_jobs=16", "hydra.sweeper.storage=null", "hydra.sweep.dir=local"]
    shell([*search, *local])
    assert read("slurm/selection.json")["choices"] == read("local/selection.json")["choices"]
    sweep = f"run -m {TINY} model.radius=1,2 hydra/launcher=slurm hydra.sweep.dir=sweep"
    shell([*STILLGRAPH, *sweep.split()], **slurm)
    assert [run.info.status for run in mlflow_runs("run")] == ["FINISHED"] * 2
    history = Path(slurm["SLURM_CONF"]).with_name("jobs.txt")
    wait_for(lambda: history.read_text().count("JobState=COMPLETED") >= 6, 30)


def test_slurm_runs_the_image_with_apptainer(
    slurm, buildah, image, project, services, shared, scratch
):
    folder, settings = shared
    shell([*buildah, "push", image, f"docker-archive:{scratch}/image.tar"])
    # A sandbox folder, because mounting a .sif file needs FUSE or a loop device.
    sandbox = scratch / "sandbox"
    build = ["apptainer", "build", "--sandbox", sandbox, f"docker-archive:{scratch}/image.tar"]
    shell(build, APPTAINER_CACHEDIR=str(scratch / "cache"))
    work = scratch / "work"
    work.mkdir()
    shutil.chown(work, "nobody")
    recipe = shutil.copy(project / "docker/studies.sbatch", work)
    settings = settings | slurm | {"APPTAINER_FLAGS": f"--bind {folder}:/mnt", "HOME": str(work)}
    submit = ["sbatch", "--wait", "--array=0-1", "--cpus-per-task=1", recipe, sandbox]
    done = subprocess.run(submit, cwd=work, env=os.environ | settings, user="nobody", timeout=900)
    assert done.returncode == 0, [path.read_text() for path in work.glob("slurm-*")]
    assert (work / "optuna.journal").owner() == "nobody"
    assert read(work / "results/study-1/metrics.json")["test_accuracy"] > 0.7
    assert "shuffle" in (work / "report/report.html").read_text()
    assert [run.info.status for run in mlflow_runs("study")] == ["FINISHED"] * 2


def test_the_compose_file_is_valid_has_no_password_and_stays_on_loopback(monkeypatch):
    described = json.loads(shell([*COMPOSE, "--format=json"], POSTGRES_PASSWORD=PASSWORD))
    ports = [
        port for service in described["services"].values() for port in service.get("ports", [])
    ]
    assert [port["host_ip"] for port in ports] == ["127.0.0.1"]
    monkeypatch.delenv("POSTGRES_PASSWORD", raising=False)
    assert "set POSTGRES_PASSWORD" in subprocess.run(COMPOSE, capture_output=True, text=True).stderr


def test_the_job_fits_the_kubernetes_schema():
    validate, text = ["kubernetes-validate", "--strict"], (REPO / "docker/job.yaml").read_text()
    shell([*validate, REPO / "docker/job.yaml"])
    Path("typo.yaml").write_text(text.replace("completionMode", "completionMod"))
    with pytest.raises(AssertionError, match="completionMod"):
        shell([*validate, "typo.yaml"])
