"""Tables of SMILES strings, as MoleculeNet has them. RDKit turns each into a graph of atoms."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from stillgraph.data.benchmarks.catalog import BadSetting, DatasetSpec
from stillgraph.data.dataset import Dataset, assemble
from stillgraph.errors import StillgraphError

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
    import pandas as pd  # slow to import, as are the readers of users' files

    from stillgraph.data.own.molecules import parse, properties

    table, names = pd.read_csv(files[0]), np.atleast_1d(spec.label).tolist()
    numeric = table.select_dtypes("number").columns.tolist()
    if unknown := [name for name in names if name not in numeric]:
        raise BadSetting(f"{spec.name} has no target {unknown[0]!r}; choose among {numeric}")
    places, bonds, starts = [], [], [0]
    for row, smiles in enumerate(table["smiles"], 1):
        if (molecule := parse(smiles.strip())) is None:
            raise StillgraphError(f"the SMILES string in row {row} cannot be read")
        places += [_columns(properties(atom)) for atom in molecule.GetAtoms()]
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


def _columns(properties: tuple[object, ...]) -> list[int]:
    """For each property, which of its columns is set."""
    pairs = zip(properties, _VALUES, strict=True)
    return [values.index(value) if value in values else len(values) for value, values in pairs]
