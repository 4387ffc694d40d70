import shutil
import sys
import zipfile

import numpy as np
import pandas as pd
import pytest
import torch
from torch_geometric.data import Batch
from torch_geometric.datasets import Actor, WebKB
from torch_geometric.io import read_planetoid_data, read_tu_data
from torch_geometric.utils import coalesce, from_smiles

from stillgraph import StillgraphError, load_dataset, spectral_radius
from stillgraph.data.benchmarks.catalog import find_spec
from stillgraph.data.benchmarks.store import prepare

pytestmark = pytest.mark.usefixtures("mirror")

NODE = {  # nodes, edges, features, classes, directed, radius, the sizes of split 0
    "wisconsin": (251, 515, 1703, 5, True, 2.8829, [120, 80, 51]),
    "actor": (7600, 30019, 932, 5, True, 9.9891, [3648, 2432, 1520]),
    "chameleon": (2277, 36101, 2325, 5, True, 61.8971, [1092, 729, 456]),
    "squirrel": (5201, 217073, 2089, 5, True, 138.5982, [2496, 1664, 1041]),
    "cora": (2708, 10556, 1433, 7, False, 14.3909, [1192, 796, 497]),
    "citeseer": (3327, 9104, 3703, 6, False, 13.7442, [1596, 1065, 666]),
    "pubmed": (19717, 88648, 500, 3, False, 23.2383, [9463, 6310, 3944]),
    "chameleon_filtered": (890, 17708, 2325, 5, False, 78.0462, [409, 287, 194]),
    "squirrel_filtered": (2223, 93996, 2089, 5, False, 206.0226, [1053, 718, 452]),
    "minesweeper": (10000, 78804, 7, 2, False, 7.9942, [5000, 2500, 2500]),
}
GRAPH = {  # graphs, nodes, edges, features, classes, the sizes of fold 0
    "enzymes": (600, 19580, 74564, 21, 6, [486, 54, 60]),
    "nci1": (4110, 122747, 265506, 37, 2, [3328, 370, 412]),
    "dd": (1178, 334925, 1686092, 89, 2, [953, 106, 119]),
    "proteins": (1113, 43471, 162088, 3, 2, [900, 101, 112]),
    "imdb_binary": (1000, 19773, 193062, 1, 2, [810, 90, 100]),
}


def sizes(data):
    return data.num_nodes, data.num_edges, data.num_features, len(data.y.unique())


def first_split(data):
    masks = torch.stack([data.train_mask, data.val_mask, data.test_mask])
    assert masks.dtype == torch.bool
    assert masks.shape == (3, len(data.y), 10)
    assert masks.sum(dim=0).max() == 1
    return masks[:, :, 0].sum(dim=1).tolist()


def assert_same(ours, theirs):
    assert torch.equal(ours.x, theirs.x)
    assert torch.equal(ours.y, theirs.y)
    assert torch.equal(ours.edge_index, coalesce(theirs.edge_index))


@pytest.mark.parametrize("name", NODE)
def test_node_datasets_match_the_table(name, data_root):
    data = load_dataset(name, data_root)
    radius = round(spectral_radius(data), 4)
    assert (*sizes(data), data.is_directed(), radius, first_split(data)) == NODE[name]


@pytest.mark.parametrize("name", GRAPH)
def test_graph_datasets_match_the_table(name, data_root):
    graphs = load_dataset(name, data_root)
    batch = Batch.from_data_list(graphs)
    assert (len(graphs), *sizes(batch), first_split(batch)) == GRAPH[name]
    assert (batch.test_mask.sum(dim=1) == 1).all()


def test_fewer_published_splits_are_the_first_ones(data_root):
    few, every = (prepare(find_spec("wisconsin", n_splits=n), data_root).splits for n in (3, 10))
    assert [s.test.tolist() for s in few] == [s.test.tolist() for s in every[:3]]


@pytest.mark.parametrize("name", ["cora", "citeseer"])
def test_planetoid_equals_pygs_reader(name, data_root, workspace):
    ours = load_dataset(name, data_root)
    folder = shutil.copytree(data_root / "raw" / name, workspace / name)
    for part in ("x", "y"):  # PyG reads these only for a split that we do not use
        shutil.copy(folder / f"ind.{name}.t{part}", folder / f"ind.{name}.{part}")
    assert_same(ours, read_planetoid_data(str(folder), name))


@pytest.mark.parametrize("name", ["actor", "wisconsin"])
def test_geom_gcn_equals_pygs_reader(name, data_root, workspace, monkeypatch):
    ours = load_dataset(name, data_root)
    shutil.copytree(data_root / "raw" / name, workspace / name / "raw")
    for reader in (Actor, WebKB):
        monkeypatch.setattr(reader, "download", lambda _: pytest.fail("PyG misses a file"))
    theirs = (Actor("actor") if name == "actor" else WebKB(".", name))[0]
    assert_same(ours, theirs)
    assert torch.equal(ours.test_mask, theirs.test_mask)


def test_tu_equals_pygs_reader(data_root):
    ours = load_dataset("enzymes", data_root)
    with zipfile.ZipFile(data_root / "raw/enzymes/ENZYMES.zip") as archive:
        archive.extractall()
    theirs = read_tu_data("ENZYMES", "ENZYMES")[0]
    assert torch.equal(torch.vstack([graph.x for graph in ours]), theirs.x)
    assert torch.equal(torch.hstack([graph.y for graph in ours]), theirs.y)
    assert torch.equal(torch.hstack([graph.edge_index for graph in ours]), theirs.edge_index)


@pytest.mark.parametrize(
    ("name", "file", "first"),
    [("esol", "delaney-processed", [902, 113, 113]), ("tox21", "tox21", [6264, 783, 784])],
)
def test_molecules_have_pygs_atoms_and_bonds_and_the_files_labels(name, file, first, data_root):
    graphs, table = load_dataset(name, data_root), pd.read_csv(data_root / f"raw/{name}/{file}.csv")
    batch = Batch.from_data_list(graphs)
    assert first_split(batch) == first
    np.testing.assert_array_equal(batch.y, table[find_spec(name).label].astype(np.float32))
    for ours, smiles in zip(graphs[:300], table.smiles, strict=False):
        theirs = from_smiles(smiles)
        assert torch.equal(ours.edge_index, theirs.edge_index)
        assert torch.equal(ours.x[:, 0] == 1, theirs.x[:, 0] == 6)  # carbon
        assert torch.equal(ours.x[:, 18:22].argmax(dim=1), theirs.x[:, 4] * (theirs.x[:, 4] < 4))
        assert torch.equal(ours.x[:, [-4, -2]].long(), theirs.x[:, 7:])  # aromatic, and in a ring


def test_molecules_without_rdkit_name_the_extra(data_root, monkeypatch):
    monkeypatch.setitem(sys.modules, "rdkit", None)
    with pytest.raises(StillgraphError, match="needs RDKit; install it"):
        load_dataset("esol", data_root)


def test_the_counties_join_their_tables_on_the_fips_code(data_root):
    data = load_dataset("counties", data_root)
    assert (data.x.shape, data.is_directed(), first_split(data)) == (
        (3111, 6),
        False,
        [1866, 622, 623],
    )
    assert (data.edge_index[0] == 0).sum() == 5  # Autauga County, Alabama, has five neighbours
    assert data.y[0] == pytest.approx((17366 - 6354) / (17366 + 6354))
    other = prepare(find_spec("counties", label=["income", "unemployment"]), data_root).dataset
    assert (other.labels[0].tolist(), other.whole.features) == ([51441, 6.9], 5)
    with pytest.raises(StillgraphError, match="must name some, but not all, of election"):
        prepare(find_spec("counties", label="wealth"), data_root)
