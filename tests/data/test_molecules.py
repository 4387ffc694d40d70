from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from rdkit import Chem
from rdkit.Chem.Scaffolds.MurckoScaffold import MurckoScaffoldSmiles

from stillgraph import StillgraphError, fit, read_graph
from stillgraph.data.own.holdout import SplitBy, read_holdout
from stillgraph.data.own.options import Options
from stillgraph.data.own.reading import read

SMILES = Options(smiles="smiles", problem="regression", label="y")
RINGS = ["c1ccccc1", "C1CCCCC1", "c1ccncc1", "C1CC1", "c1ccoc1", "C1CCNC1", "c1cc[nH]c1", "C1CCC1"]
CHAINS = [f"{'C' * length}{end}" for length in range(1, 9) for end in ("O", "N", "F", "S")]


def table_of(smiles):
    return pd.DataFrame({"smiles": smiles, "y": np.random.default_rng(0).random(len(smiles))})


def divided(smiles, **by):
    return read_holdout(None, None, table_of(smiles), SMILES, SplitBy(**by), 0)


def test_no_scaffold_is_both_trained_on_and_tested():
    smiles = np.array([start + ring for start in ("", "C", "OC", "FC", "NCC") for ring in RINGS])
    holdout = divided(smiles)
    scaffolds = [MurckoScaffoldSmiles(str(text)) for text in smiles]
    assert (pd.factorize(holdout.groups)[0] == pd.factorize(np.array(scaffolds))[0]).all()
    train, test = (
        {scaffolds[i] for i in rows} for rows in (holdout.split.train, holdout.split.test)
    )
    assert test
    assert not train & test


@pytest.mark.parametrize("by", [{}, {"group_column": "SMILES"}])
def test_the_spellings_and_salts_of_a_molecule_stay_together(by):
    holdout = divided([*CHAINS, *(chain[::-1] for chain in CHAINS), "CCCN.Cl"], **by)
    assert len(set(holdout.groups)) == len(CHAINS)
    assert not set(holdout.groups[holdout.split.train]) & set(holdout.groups[holdout.split.test])


def test_a_series_of_one_scaffold_is_split_by_molecule():
    holdout = divided([f"c1ccccc1{chain}" for chain in CHAINS] * 2)
    assert (holdout.description["by"], len(set(holdout.groups))) == ("molecule", len(CHAINS))


def test_all_bad_molecules_are_named_or_set_aside_in_their_order():
    table = table_of(["CCO", "CC(", "", "C(C)(C)(C)(C)C", "CCN"])
    with pytest.raises(StillgraphError, match=r"row 2: .*row 3: .*row 4: .*valence"):
        read_graph(graphs=table, smiles="smiles")
    like = read(None, None, table_of(CHAINS), SMILES).encoding
    found = read(None, None, table, Options(), like, partly=True)
    assert (found.ids, list(found.unread), found.listed) == (["1", "5"], [*"234"], [*"12345"])
    assert found.dataset.labels[:, 0] == pytest.approx(table.y[[0, 4]])


@pytest.mark.parametrize("blank", ['""', ""])
def test_a_blank_line_of_a_file_keeps_its_row(blank):
    Path("new.csv").write_text(f"smiles\nCC\n{blank}\nCCS\n")
    found = read(None, None, "new.csv", Options(smiles="smiles"), partly=True)
    assert (found.ids, list(found.unread)) == (["1", "3"], ["2"])


@pytest.mark.parametrize(
    "forms", [("F/C=C/C{}", "F/C=C\\C{}"), ("Br[C@H](Cl)C{}", "Br[C@@H](Cl)C{}")]
)
def test_stereoisomers_are_told_apart(forms):
    rows = [(form.format(chain), str(i)) for chain in CHAINS for i, form in enumerate(forms)]
    table = pd.DataFrame(rows, columns=["smiles", "label"])
    model = fit(graphs=table, smiles="smiles", model="ugcn", budget=0.01)
    assert model.evaluation_["test"]["model"]["accuracy"] == 1
    assert model.evaluation_["intervals"]["model"]["accuracy"][0] < 0.9  # few molecules are tested


def test_a_model_that_saw_no_stereochemistry_keeps_its_features(caplog):
    like = read(None, None, table_of([*CHAINS, "CC=CC"]), SMILES).encoding
    caplog.clear()
    flat, trans = (read(None, None, table_of([s]), SMILES, like) for s in ("CC=CC", "C/C=C/C"))
    assert flat.dataset.fingerprint == trans.dataset.fingerprint
    assert not caplog.text


def test_smi_and_sdf_files_give_what_a_table_gives():
    table = table_of(["C/C=C\\C", "N[C@@H](C)C(=O)O", "Oc1ccccc1"]).assign(id=["a 1", "b", "c"])
    with Chem.SDWriter("m.sdf") as writer:
        for row in table.itertuples():
            molecule = Chem.MolFromSmiles(row.smiles)
            molecule.SetProp("_Name", row.id)
            molecule.SetProp("y", str(row.y))
            writer.write(Chem.AddHs(molecule))
    table[["smiles", "id", "y"]].to_csv("header.smi", sep="\t", index=False)
    Path("bare.smi").write_text("".join(f"{r.smiles} {r.id}\r\n" for r in table.itertuples()))

    def atoms(reading):
        return [sorted(graph.x.tolist()) for graph in reading.dataset.inputs]

    expected = read(None, None, table, SMILES)
    for name in ("m.sdf", "header.smi"):
        found = read(name, None, None, Options(problem="regression", label="y"))
        assert (found.ids, atoms(found)) == (expected.ids, atoms(expected))
        assert found.dataset.labels == pytest.approx(expected.dataset.labels)
    found = read(None, None, "bare.smi", Options(), expected.encoding)
    assert (found.ids, atoms(found)) == (expected.ids, atoms(expected))


def test_a_bad_record_of_an_sdf_file_keeps_its_place():
    blocks = [
        Chem.MolToMolBlock(Chem.MolFromSmiles(smiles, sanitize=False))
        for smiles in ("CO", "FF(F)F", "CN")
    ]
    blocks.insert(2, "torn\n\n\nno counts\nM  END\n")
    Path("m.sdf").write_text("".join(f"{block}$$$$\n" for block in blocks))
    found = read("m.sdf", None, None, Options(), partly=True)
    assert (found.ids, list(found.unread)) == (["1", "4"], ["2", "torn"])
    assert "valence" in found.unread["2"]
