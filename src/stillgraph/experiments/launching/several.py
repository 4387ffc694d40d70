"""`stillgraph search model=a,b`: a study for each model, one after another."""

import re

_MODELS = r"(model|model\.encoder|model\.module)=([\w./-]+(?:,[\w./-]+)+)"
_FOLDER = r"(hydra\.(?:sweep|run)\.dir=.*?)(['\"]?)"


def one_study_a_model(arguments: list[str]) -> list[list[str]]:
    """Each study's arguments, or none if they name one model. A given folder gets subfolders.

    Examples
    --------
    >>> one_study_a_model(["model=gesn,gcn", "hydra.sweep.dir=out"])
    [['model=gesn', 'hydra.sweep.dir=out/gesn'], ['model=gcn', 'hydra.sweep.dir=out/gcn']]
    """
    for position, argument in enumerate(arguments):
        if match := re.fullmatch(_MODELS, argument):
            return [
                [
                    f"{match[1]}={name}" if i == position else _below(other, name)
                    for i, other in enumerate(arguments)
                ]
                for name in match[2].split(",")
            ]
    return []


def _below(argument: str, name: str) -> str:
    folder = re.fullmatch(_FOLDER, argument)
    return f"{folder[1]}/{name}{folder[2]}" if folder else argument
