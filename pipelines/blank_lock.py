"""Print the dvc.lock of a project in which nothing has run: `python pipelines/blank_lock.py`.

`dvc exp run` starts with a checkout, which warns of each cached output that dvc.lock lacks. So this
lists the outputs as empty, for every packaged dataset with the models in params.yaml.
"""

from hashlib import md5
from itertools import product
from pathlib import Path

import yaml

from stillgraph.data.benchmarks.catalog import dataset_names, find_spec

ROOT = Path(__file__).parents[1]
EMPTY = {"md5": f"{md5(b'[]').hexdigest()}.dir"}
# DVC cannot list a folder that its cache lacks, unless the lock names the files. It hides this one.
LISTED_EMPTY = {"files": [{"relpath": ".dvcignore", "md5": md5(b"").hexdigest()}]}
SHOWN = ("results/metrics", "results/plots/main")


def outputs() -> dict[str, list[str]]:
    """The cached outputs, by stage."""
    stages = yaml.safe_load((ROOT / "dvc.yaml").read_text())["stages"]
    params = yaml.safe_load((ROOT / "params.yaml").read_text())
    found = {"summary": stages["summary"]["outs"]}
    for dataset in dataset_names():
        task = find_spec(dataset).task
        for step, folder in (("fetch", "raw"), ("split", "splits")):
            found[f"{step}-{task}@{dataset}"] = [f"data/{folder}/{dataset}"]
        steps = (("search", "search"), ("evaluate", "test"))
        for model, (step, folder) in product(params[task]["models"], steps):
            found[f"{step}-{task}@{dataset}-{model}"] = [f"results/{folder}/{dataset}-{model}"]
    return found


def entry(paths: list[str]) -> dict[str, object]:
    outs = [{"path": p, "hash": "md5"} | (LISTED_EMPTY if p in SHOWN else EMPTY) for p in paths]
    return {"cmd": "not run yet", "outs": outs}


if __name__ == "__main__":
    lock = {"schema": "2.0", "stages": {name: entry(paths) for name, paths in outputs().items()}}
    yaml.SafeDumper.ignore_aliases = lambda *_: True
    print(yaml.safe_dump(lock, sort_keys=False), end="")
