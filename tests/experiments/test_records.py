"""The typed records, against the files that a release wrote."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from support import RELEASED, read

from stillgraph.errors import StillgraphError
from stillgraph.experiments.records import load_result, load_summary, save_summary
from stillgraph.experiments.selection import load_selection, save_selection
from stillgraph.files import save_record


def store(**changes):
    Path("result.json").write_text(json.dumps(read(RELEASED / "search/result.json") | changes))


def test_released_records_are_written_again_byte_for_byte():
    shutil.unpack_archive(RELEASED / "86c4cb6/workspace.tar.xz", "then", filter="data")
    now = Path("now")
    copiers = {
        "result.json": lambda p: save_record(now / p.name, "result", load_result(p.parent, "")),
        "metrics.json": lambda p: save_summary(now, load_summary(p.parent, "")),
        "selection.json": lambda p: save_selection(now, load_selection(p.parent)),
        "search.json": lambda p: save_selection(now, load_selection(p.parent)),
    }
    for name, copy in copiers.items():
        paths = list(Path("then").rglob(name))
        assert paths
        for path in paths:
            copy(path)
            assert (now / name).read_text() == path.read_text(), path


@pytest.mark.parametrize(
    "change", [{"seeds": "many"}, {"study": {"name": "a"}}, {"metrics": {"test_std": None}}]
)
def test_a_field_of_another_type_is_one_message(change):
    store(**change)
    with pytest.raises(StillgraphError, match=r"^result\.json is damaged; run it again$"):
        load_result(Path(), "run it again")


def test_a_newer_result_is_not_called_damaged():
    Path("result.json").write_text('{"format": "stillgraph-result/99"}')
    with pytest.raises(StillgraphError, match="written by a newer stillgraph"):
        load_result(Path(), "")


def test_compare_reads_results_without_torch():
    program = "import sys, stillgraph.cli.compare; sys.exit('torch' in sys.modules)"
    subprocess.run([sys.executable, "-c", program], check=True)
