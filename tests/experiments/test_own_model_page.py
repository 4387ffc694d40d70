"""The manual's whole models of your own, on a small dataset and with short searches."""

import re
import shlex
from pathlib import Path

import pandas as pd
import pytest
from support import REPO, mlflow_runs

SHORT = "dataset=digits_knn dataset.n_splits=3 n_seeds=1 measures=[] hydra.sweeper.n_trials=1"


@pytest.mark.slow
def test_the_page(cli, user_module):
    page = (REPO / "docs/pipeline/your-paper.md").read_text().partition("## A whole model")[2]
    files = dict(re.findall(r"```(?:python|yaml)\n# (\S+)\n(.*?)```", page, re.DOTALL))
    assert len(files["mine.py"].splitlines()) < 20
    Path("conf/model").mkdir(parents=True)
    for name, text in files.items():
        user_module(text, name[:-3]) if name.endswith(".py") else Path(name).write_text(text)

    blocks = "".join(re.findall(r"```sh\n(.*?)```", page, re.DOTALL))
    for line in re.findall(r"^stillgraph (.*)", blocks, re.MULTILINE):
        line += " model.epochs=20" * ("model=torch" in line) + " model.units=16" * (",gcn" in line)
        cli("", *shlex.split(line.replace("dataset=cora", SHORT)))

    models = {run.data.params["model"] for run in mlflow_runs("study")}
    assert models == {"mine.Hops", "gesn", "gcn", "hops", "net.Net"}
    assert "mine.Hops" in Path("report/report.html").read_text()
    assert len(pd.read_csv("comparison/differences.csv")) == 2
    assert Path("model/model.json").exists()
