"""The steps that only dvc.yaml needs, which it runs as `pipelines/stillgraph stage STEP`."""

import argparse
import sys
from dataclasses import dataclass
from pathlib import Path

import yaml

from stillgraph.errors import StillgraphError


@dataclass(frozen=True)
class Params:
    studies: list[tuple[str, str]]  # a dataset and a model
    datasets: list[str]
    overrides: str


def read_params(path: Path) -> Params:
    try:
        params = yaml.safe_load(path.read_bytes())
        tasks = [params[task] for task in ("node", "graph")]
        return Params(
            studies=[(d, m) for task in tasks for d in task["datasets"] for m in task["models"]],
            datasets=[dataset for task in tasks for dataset in task["datasets"]],
            overrides=str(params["overrides"]),
        )
    except (yaml.YAMLError, KeyError, TypeError):
        raise StillgraphError(
            f"{path} must give overrides, and list datasets and models under node and graph"
        ) from None


def main(arguments: list[str]) -> None:
    parser = argparse.ArgumentParser("pipelines/stillgraph stage")
    parser.add_argument("step", choices=("sources", "overview"))
    parser.add_argument("folder", type=Path, help="where to write")
    options, params = parser.parse_args(arguments), read_params(Path("params.yaml"))
    if options.step == "sources":
        from stillgraph.experiments.sources import link_sources

        models = [model for _, model in params.studies]
        link_sources(options.folder, params.datasets, models, params.overrides)
    else:
        from stillgraph.report.overview import write_overview  # matplotlib is slow to import

        write_overview(options.folder, params.studies)


if __name__ == "__main__":
    try:
        main(sys.argv[1:])
    except (StillgraphError, OSError) as error:
        sys.exit(f"stillgraph: error: {error}")
