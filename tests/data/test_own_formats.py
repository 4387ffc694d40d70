"""Every format gives the graph that was written, and a damaged file gives one message."""

import gzip
import re
import subprocess
import sys
import zipfile
from pathlib import Path

import numpy as np
import pytest
from formats import FILES, OBJECTS, Sample
from hypothesis import given, settings
from hypothesis import strategies as st
from support import dense_adjacency

from stillgraph import StillgraphError, read_graph

FORMS = FILES | OBJECTS


@pytest.mark.filterwarnings("ignore:Sparse")
@pytest.mark.parametrize("form", FORMS)
@settings(max_examples=12)
@given(st.integers(0, 2**32), st.integers(7, 30), st.booleans(), st.booleans())
def test_a_random_graph_comes_back(form, seed, size, weighted, symmetric):
    sample = Sample.draw(seed, size, weighted and form != "adjacency list", symmetric)
    data = read_graph(*FORMS[form](sample))
    assert data.node_id == list(map(str, range(size)))
    np.testing.assert_array_equal(dense_adjacency(data), sample.matrix)
    assert [data.classes[code] for code in data.y] == list(map(str, sample.y))
    standardised = (sample.x - sample.x.mean(axis=0)) / sample.x.std(axis=0)
    np.testing.assert_allclose(data.x, standardised, atol=1e-5)


JUNK = [b"", b'"', b"\n", b",", b" ", b"-", b"<", b"]", b"#", b"%", b"\xff", b"\0", b"9" * 12]
JUNK += [b"1e999", b"nan", b"{", b"."]


@pytest.mark.parametrize("form", FILES)
def test_a_mutated_file_is_read_or_refused_with_one_line(form):
    rng, refusals = np.random.default_rng(0), []
    sources = FILES[form](Sample.draw(0, weighted=form != "adjacency list"))
    paths = list(map(Path, np.hstack(sources)))
    for number in range(40):
        path = paths[number % len(paths)]
        clean = path.read_bytes()
        start = int(len(clean) * rng.random() ** 2)  # more often in the header
        end = start + rng.choice([0, 1, 1, 8, 60, len(clean)])
        path.write_bytes(clean[:start] + JUNK[rng.integers(len(JUNK))] + clean[end:])
        try:
            assert read_graph(*sources).x.isfinite().all()
        except StillgraphError as error:
            refusals.append(str(error))
        path.write_bytes(clean)
    assert refusals
    assert not [message for message in refusals if "\n" in message or len(message) > 1000]


UNDER_A_CAP = """
import resource, sys
from stillgraph import StillgraphError, read_graph
with open("/proc/self/statm") as file:
    cap = int(file.read().split()[0]) * resource.getpagesize() + 2**29
resource.setrlimit(resource.RLIMIT_AS, (cap, cap))
for name in sys.argv[1:]:
    try:
        print(read_graph(name))
    except StillgraphError as error:
        print(error)
"""


@pytest.mark.skipif(sys.platform != "linux", reason="caps the address space, as Linux counts it")
@pytest.mark.slow
def test_bombs_are_refused_with_half_a_gigabyte_to_spare():
    Path("big.csv.gz").write_bytes(gzip.compress(b"1,2\n" * 2**22) * 128)  # 2 GiB
    with (
        zipfile.ZipFile("big.zip", "w", zipfile.ZIP_DEFLATED) as archive,
        archive.open("T_A.txt", "w") as member,
    ):
        member.write(b"1,2\n" * 2**25)
    Path("twice.csv.gz").write_bytes(gzip.compress(Path("big.csv.gz").read_bytes()))
    entities = "".join(f'<!ENTITY e{i + 1} "{f"&e{i};" * 10}">' for i in range(10))
    Path("laughs.graphml").write_text(f'<!DOCTYPE g [<!ENTITY e0 "ha">{entities}]><g>&e10;</g>')
    Path("deep.gml").write_text("graph [ " + "a [ " * 10**5 + "] " * 10**5 + "]")
    banner = "%%MatrixMarket matrix coordinate pattern general\n"
    Path("wide.mtx").write_text(f"{banner}{10**11} {10**11} 1\n1 2\n")
    Path("long.mtx").write_text(f"{banner}9 9 {10**8}\n1 2\n")
    np.savez("far.npz", edge_index=[[0], [10**11]])
    causes = {
        "big.csv.gz": "unpacks to more than",
        "big.zip": "unpacks to more than",
        "twice.csv.gz": "compress it at most once",
        "laughs.graphml": "defines XML entities",
        "deep.gml": "nested too deeply",
        "wide.mtx": "the limit is 200,000,000",
        "long.mtx": "declares more entries than it holds",
        "far.npz": "the limit is 200,000,000",
    }
    done = subprocess.run(
        [sys.executable, "-c", UNDER_A_CAP, *causes], capture_output=True, text=True, check=True
    )
    for (name, cause), message in zip(causes.items(), done.stdout.splitlines(), strict=True):
        assert re.match(f"{name}.*{cause}", message), message
