"""A built image and a one-node Slurm. These tests need root, and fail if a program is missing."""

import os
import shlex
import shutil
import socket
import subprocess
import tempfile
from contextlib import ExitStack, chdir
from pathlib import Path

import pytest
from servers import free_port, kill_tree, wait_for
from support import STILLGRAPH, shell, write_two_rings

IDEA = """

def shuffle(units, rng):
    return np.eye(units)[rng.permutation(units)]
"""
SMALL = "model.units=64 hydra.sweeper.n_trials=4 n_seeds=1 dataset.n_splits=2"
STUDIES = f"""
dataset=wisconsin model=short_gesn model.reservoir=ideas.shuffle {SMALL}
dataset=mine model=gesn 'model.radius=choice(0.5, 0.9)' {SMALL}
"""


@pytest.fixture(scope="session")
def scratch():
    """Unlike pytest's own folders, one that other users can enter."""
    with tempfile.TemporaryDirectory() as folder:
        Path(folder).chmod(0o755)
        yield Path(folder)


@pytest.fixture(scope="session")
def buildah(scratch):
    """With a store of its own, which needs no daemon and no kernel support."""
    return [
        "buildah",
        f"--root={scratch}/store",
        f"--runroot={scratch}/run",
        "--storage-driver=vfs",
    ]


@pytest.fixture(scope="session")
def project(scratch):
    """One from `stillgraph init`, with a design, a model and a dataset of the user's own."""
    folder = scratch / "paper"
    shell([*STILLGRAPH, "init", folder])
    with (folder / "ideas.py").open("a") as file:
        file.write(IDEA)
    (folder / "docker/studies.txt").write_text(STUDIES)
    (folder / "stillgraph.env").write_text("PGPASSWORD=private")
    (folder / "inputs").mkdir()
    with chdir(folder / "inputs"):
        write_two_rings()
    return folder


@pytest.fixture(scope="session")
def image(buildah, scratch, project):
    """The base is made with debootstrap, so that no registry is needed."""
    base = os.environ.get("CLUSTER_BASE", scratch / "base")
    if not Path(base).exists():
        packages = "--include=python3,python3-venv,ca-certificates"
        shell(["debootstrap", "--variant=minbase", packages, "bookworm", base])
    empty = shell([*buildah, "from", "scratch"]).strip()
    shell([*buildah, "add", empty, base, "/"])
    shell([*buildah, "config", "--env", "PATH=/usr/sbin:/usr/bin:/sbin:/bin", empty])
    shell([*buildah, "commit", "--rm", empty, "base"])
    flags = shlex.split(os.environ.get("CLUSTER_BUILD_FLAGS", ""))
    flags += ["--build-arg=BASE_IMAGE=localhost/base", "--build-arg=COMMIT=0123abc"]
    flags += ["--isolation=chroot", "--pull-never", "-fdocker/Dockerfile", "-tstillgraph"]
    shell([*buildah, "bud", *flags, "."], project)
    return "localhost/stillgraph"


@pytest.fixture(scope="session")
def slurm(scratch):
    """The environment in which Slurm's commands find it."""
    home, host = scratch / "slurm", socket.gethostname().partition(".")[0]
    home.mkdir()
    settings = {
        "ClusterName": "check",
        "SlurmctldHost": f"{host}(127.0.0.1)",
        "SlurmctldPort": free_port(),
        "SlurmdPort": free_port(),
        "CommunicationParameters": "NoInAddrAny,NoCtldInAddrAny",
        "SlurmUser": "root",
        "AuthInfo": f"socket={home}/munge",
        "ProctrackType": "proctrack/linuxproc",
        "TaskPlugin": "task/none",
        "MpiDefault": "none",
        "MailProg": shutil.which("true"),
        "SelectType": "select/cons_tres",
        "SelectTypeParameters": "CR_CPU",
        "SlurmdParameters": "config_overrides",
        "StateSaveLocation": home / "state",
        "SlurmdSpoolDir": home / "spool",
        "SlurmctldPidFile": home / "slurmctld.pid",
        "SlurmdPidFile": home / "slurmd.pid",
        "JobCompType": "jobcomp/filetxt",
        "JobCompLoc": home / "jobs.txt",
        # Enough for the recipes' requests. The jobs here are small.
        "NodeName": f"{host} NodeAddr=127.0.0.1 CPUs=8 RealMemory=65536",
        "PartitionName": "all Nodes=ALL Default=YES State=UP",
    }
    (home / "slurm.conf").write_text("".join(f"{k}={v}\n" for k, v in settings.items()))
    environment = {"SLURM_CONF": str(home / "slurm.conf")}
    shell(["mungekey", "--create", f"--keyfile={home}/key"])
    munge = [f"--{kind}-file={home}/{kind}" for kind in ("key", "pid", "log", "seed")]
    with ExitStack() as stack, (home / "daemons.log").open("w") as log:
        for command in (
            ["munged", "--foreground", "--force", f"--socket={home}/munge", *munge],
            ["slurmctld", "-D"],
            ["slurmd", "-D", "-N", host],
        ):
            daemon = subprocess.Popen(command, env=os.environ | environment, stdout=log, stderr=log)
            stack.callback(kill_tree, daemon)
            wait_for((home / "munge").exists)
        wait_for(lambda: "idle\n" in shell(["sinfo", "-h", "-o%T"], **environment), 60)
        yield environment
