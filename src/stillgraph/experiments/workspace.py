"""The folder that holds the stores, even for a DVC experiment that runs in a temporary copy."""

import os
from pathlib import Path

_COPIES = ".dvc/tmp/exps"  # where `dvc exp run --temp` and the queue copy a project


def workspace() -> Path:
    """The current folder. In a temporary copy, it is the same folder of the real project.

    DVC gives every stage the real project's root as DVC_ROOT.
    """
    here, root = Path.cwd(), os.environ.get("DVC_ROOT")
    if not root or not here.is_relative_to(Path(root, _COPIES).resolve()):
        return here
    copy = next(folder for folder in (here, *here.parents) if (folder / ".dvc").is_dir())
    return Path(root).resolve() / here.relative_to(copy)


def in_a_copy() -> bool:
    return workspace() != Path.cwd()
