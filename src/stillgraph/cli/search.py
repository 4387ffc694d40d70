"""`stillgraph search`: its arguments are Hydra's."""

from stillgraph.experiments.launching.launch import launch


def main(arguments: list[str]) -> None:
    launch("search", arguments)
