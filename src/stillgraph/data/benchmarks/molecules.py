"""Tables of SMILES strings, as MoleculeNet has them. RDKit turns each into a graph of atoms."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from stillgraph.data.benchmarks.catalog import BadSetting, DatasetSpec
from stillgraph.data.dataset import Dataset, assemble
from stillgraph.errors import StillgraphError

if TYPE_CHECKING:
    from rdkit.Chem import Atom, Mol

# Each property of an atom is one-hot over these values, with one more column for all others.
_VALUES: tuple[Sequence[object], ...] = (
    ("C", "N", "O", "F", "Cl", "Br", "I", "S", "P", "Si", "B"),
    range(5),  # bonded atoms
    range(4),  # hydrogens
    (-1, 0, 1),  # formal charge
    ("SP", "SP2", "SP3"),
    (True,),  # aromatic
    (True,),  # in a ring
)
_STARTS = np.cumsum([0, *(len(values) + 1 for values in _VALUES)])


def molecules(files: list[Path], spec: DatasetSpec) -> Dataset:
    """The column `smiles`, and the targets that `label` names. No other column is read."""
    import pandas as pd  # slow to import

    table, names = pd.read_csv(files[0]), np.atleast_1d(spec.label).tolist()
    numeric = table.select_dtypes("number").columns.tolist()
    if unknown := [name for name in names if name not in numeric]:
        raise BadSetting(f"{spec.name} has no target {unknown[0]!r}; choose among {numeric}")
    places, bonds, starts = [], [], [0]
    for row, smiles in enumerate(table["smiles"], 1):
        if (molecule := _parsed(smiles.strip())) is None:
            raise StillgraphError(f"the SMILES string in row {row} cannot be read")
        places += [_columns(molecule.GetAtomWithIdx(i)) for i in range(molecule.GetNumAtoms())]
        bonds += [
            (starts[-1] + bond.GetBeginAtomIdx(), starts[-1] + bond.GetEndAtomIdx())
            for bond in molecule.GetBonds()
        ]
        starts.append(len(places))
    x, edges = np.zeros((len(places), _STARTS[-1]), np.float32), np.array(bonds).T
    np.put_along_axis(x, _STARTS[:-1] + np.array(places), 1, axis=1)
    labels = table[names].to_numpy(np.float64)
    if spec.problem != "regression" and not np.isin(labels[~np.isnan(labels)], (0, 1)).all():
        raise BadSetting(
            f"{spec.name} has other labels than 0 and 1; set dataset.problem=regression"
        )
    problem = "regression" if spec.problem == "regression" else "multilabel"
    both_ways = np.hstack([edges, edges[::-1]])
    return assemble(x, both_ways, labels, np.array(starts), problem, tuple(names))


def _parsed(smiles: str) -> "Mol | None":
    """Valences are not checked: Tox21 has eight aluminium salts that RDKit would reject."""
    try:
        from rdkit import Chem, rdBase
    except ImportError:
        raise BadSetting(
            "reading molecules needs RDKit; install it with `pip install rdkit`, or with "
            "stillgraph's extra `molecules`"
        ) from None
    with rdBase.BlockLogs():
        molecule = Chem.MolFromSmiles(smiles, sanitize=False)
        if molecule is None or not molecule.GetNumAtoms():
            return None
        molecule.UpdatePropertyCache(strict=False)
        molecule = Chem.RemoveHs(molecule, sanitize=False)
        steps = Chem.SanitizeFlags.SANITIZE_ALL ^ Chem.SanitizeFlags.SANITIZE_PROPERTIES
        return None if Chem.SanitizeMol(molecule, steps, catchErrors=True) else molecule


def _columns(atom: "Atom") -> list[int]:
    """For each property, which of its columns is set."""
    properties = (
        atom.GetSymbol(),
        atom.GetDegree(),
        atom.GetTotalNumHs(),
        atom.GetFormalCharge(),
        atom.GetHybridization().name,
        atom.GetIsAromatic(),
        atom.IsInRing(),
    )
    pairs = zip(properties, _VALUES, strict=True)
    return [values.index(value) if value in values else len(values) for value, values in pairs]
