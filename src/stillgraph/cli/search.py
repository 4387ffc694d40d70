"""`stillgraph search`: its arguments are Hydra's."""

from stillgraph.experiments.launch import launch


def main(arguments: list[str]) -> None:
    launch("search", arguments)
