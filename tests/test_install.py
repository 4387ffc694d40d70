import io
import site
import sys
import sysconfig
import venv
import zipfile
from pathlib import Path

import pytest
from support import TINY, fresh_clone, mlflow_runs, read, shell

from stillgraph.scaffold.package import installed_wheel


def packaged(wheel):
    with zipfile.ZipFile(wheel) as archive:
        return {name: archive.read(name) for name in archive.namelist() if ".dist-info" not in name}


@pytest.mark.parametrize("origin", ["wheel", "git"])
@pytest.mark.slow
def test_an_installed_copy_works_in_an_empty_folder(origin, tmp_path):
    clone, home = fresh_clone(tmp_path / "clone"), tmp_path / "venv"
    venv.create(home)
    python = home / "bin/python"
    # It borrows this environment's dependencies, but not the editable link to the checkout.
    packages = sysconfig.get_path("purelib", "venv", {"base": home})
    (home / packages / "borrowed.pth").write_text("\n".join(site.getsitepackages()))
    if origin == "wheel":
        shell([sys.executable, "-m", "build", "--no-isolation", "--outdir", tmp_path, clone])
        (source,) = tmp_path.glob("*.whl")
    else:
        source = f"git+{clone.as_uri()}"
    offline = ["--no-index", "--no-deps", "--no-build-isolation", "--ignore-installed"]
    offline.append("--no-compile")
    shell([python, "-m", "pip", "install", *offline, source])
    where = shell([python, "-c", "from stillgraph.files import conf_dir; print(conf_dir())"])
    assert where.startswith(str(home))

    searches = ["search hydra.sweeper.n_trials=2"] if origin == "wheel" else []
    for command in ("run", *searches):
        name = command.split()[0]
        shell([home / "bin/stillgraph", *f"{command} {TINY} hydra.run.dir={name}".split()])
        assert read(f"{name}/metrics.json")["test_accuracy"] > 0.8
    shell([home / "bin/stillgraph", "init", "paper"])
    assert Path("paper/dvc.yaml").read_bytes() == (clone / "dvc.yaml").read_bytes()
    if origin == "wheel":  # the image gets the same files, and pip takes them
        (repacked,) = Path("paper/docker/stillgraph").glob("*.whl")
        assert packaged(repacked) == packaged(source)
        assert packaged(io.BytesIO(installed_wheel()[1])).keys() == packaged(source).keys()
        shell([python, "-m", "pip", "install", *offline, "--target=again", repacked])
        assert Path("again/bin/stillgraph").is_file()
    reference = "from stillgraph.report.reference import *; print(len(read_reference('published')))"
    rows = (clone / "src/stillgraph/report/published.csv").read_text().splitlines()[1:]
    assert int(shell([python, "-c", reference])) == len(rows)
    commit = shell(["git", "rev-parse", "HEAD"], clone).strip() if origin == "git" else "unknown"
    assert mlflow_runs("run")[0].data.tags["mlflow.source.git.commit"] == commit


@pytest.mark.slow
def test_the_library_loads_no_experiment_tools():
    tools = "{'hydra', 'omegaconf', 'optuna', 'mlflow'}"
    script = f"import sys; from stillgraph import *; print(sorted({tools} & sys.modules.keys()))"
    assert shell([sys.executable, "-c", script]).strip() == "[]"
