"""`stillgraph init`"""

import argparse
import shlex
from pathlib import Path

from stillgraph.scaffold.project import FOR_THE_IMAGE, create_project


def main(given: argparse.Namespace) -> None:
    folder = given.folder
    created = create_project(folder)

    print(f"Wrote {len(created.written)} file(s) -> {folder.absolute()}")
    if created.kept:
        print(f"Kept your own {', '.join(created.kept)}.")
    print(
        f"{FOR_THE_IMAGE}/ holds this stillgraph for the image. After an upgrade, run init again."
    )
    if not created.versioned:
        print("git is not installed, so DVC runs without it, and results record no commit.")
    print("\nNext:")
    if folder.resolve() != Path.cwd():
        print(f"  cd {shlex.quote(str(folder))}")
    print("  dvc repro    # it ends with results/report.html")
    print("Then add ideas.pairs to `designs` in params.yaml, and run `dvc repro` again.")
