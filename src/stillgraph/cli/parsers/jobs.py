"""The help of the commands whose arguments are Hydra's."""

from argparse import ArgumentParser

from stillgraph.data.conf_folder import option_names

_GROUPS = {
    "dataset": "the dataset",
    "model": "the model",
    "readout": "what is fitted on the embeddings",
    "experiment": "a file of overrides",
}


def run(parser: ArgumentParser) -> None:
    parser.description = "Score one configuration on all splits of a dataset."
    _add_overrides(parser, _GROUPS)
    parser.add_argument(
        "-m",
        "--multirun",
        action="store_true",
        help="run every combination of listed values, as in -m model.units=64,128",
    )


def search(parser: ArgumentParser) -> None:
    parser.description = (
        "Select a model's settings with Optuna, then score it on test. With dataset=a,b or "
        "model=x,y, each pair gets a study of its own."
    )
    _add_overrides(parser, _GROUPS | {"search": "the size of the study"})


def sweep(parser: ArgumentParser) -> None:
    parser.description = "Do `run -m`, but leave out the overrides that are meant for a search."
    _add_overrides(parser, _GROUPS)


def _add_overrides(parser: ArgumentParser, groups: dict[str, str]) -> None:
    for group, meaning in groups.items():
        options = ", ".join(option_names(group)).replace("%", "%%")
        parser.add_argument(group, nargs="?", metavar=f"{group}=NAME", help=f"{meaning}: {options}")
    parser.add_argument(
        "overrides", nargs="*", metavar="KEY=VALUE", help="a setting, such as model.units=256"
    )
    parser.add_argument(
        "--cfg",
        metavar="PART",
        help="run nothing, but print every key and its value: of the `job`, or of `hydra` itself",
    )
    parser.add_argument("--config-dir", metavar="FOLDER", help="a further folder of configs")
    parser.add_argument("--hydra-help", action="store_true", help="list Hydra's other flags")
