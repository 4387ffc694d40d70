"""SMILES strings as graphs of atoms, through RDKit. The benchmarks are read through this too."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING

import numpy as np

from stillgraph.data.own.options import GRAPH_IDS, Options
from stillgraph.data.own.table import Table, Tables, key
from stillgraph.errors import MissingExtra

if TYPE_CHECKING:
    from rdkit.Chem import Atom, Mol

_PROPERTIES = ("element", "degree", "hydrogens", "charge", "hybridisation", "aromatic", "in ring")


@dataclass(frozen=True)
class Molecules(Tables):
    """`graphs` has a row for each molecule that could be read."""

    unread: Mapping[str, str] = field(default_factory=dict)  # the cause for each other one, by id
    listed: Sequence[str] = ()  # the ids of both kinds, in the input's order


def from_smiles(table: Table, options: Options) -> Tables:
    """A table of molecules, with tables of their atoms and bonds."""
    column = table.require(str(options.smiles))
    owner = options.graph_id or "graph_id"
    found = table.find(options.graph_id, (*GRAPH_IDS, "id"))
    ids = np.arange(1, len(table) + 1) if found is None else table.texts(found)
    atoms, bonds = list[tuple[object, ...]](), list[tuple[object, ...]]()
    for row, smiles in enumerate(table.texts(column)):
        if re.search(r"\s[^|]", smiles):  # RDKit would drop the rest, unless it is an extension
            raise table.error(row, f"the SMILES string {smiles[:80]!r} has a space; remove it")
        if (molecule := parse(smiles)) is None:
            flaw = f"the SMILES string {smiles[:80]!r} cannot be read" if smiles else "no SMILES"
            raise table.error(row, f"{flaw}; correct it, or remove the row")
        first = len(atoms)
        atoms += [(ids[row], first + a.GetIdx(), *properties(a)) for a in molecule.GetAtoms()]
        bonds += [
            (first + b.GetBeginAtomIdx(), first + b.GetEndAtomIdx(), b.GetBondType().name)
            for b in molecule.GetBonds()
        ]
    others = [i for i in range(len(table.names)) if i not in (found, column)]
    others = [i for i in others if key(table.names[i]) != key(owner)]
    names, columns = [table.names[i] for i in others], [table.columns[i] for i in others]
    return Tables(
        _table(f"the bonds of {table.source}", ["source", "target", "bond"], bonds),
        _table(f"the atoms of {table.source}", [owner, "atom", *_PROPERTIES], atoms),
        replace(table, names=[owner, *names], columns=[ids, *columns]),
        id="atom",
    )


def parse(smiles: str) -> "Mol | None":
    """Valences are not checked: Tox21 has eight aluminium salts that RDKit would reject."""
    try:
        from rdkit import Chem, rdBase
    except ImportError:
        raise MissingExtra(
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


def properties(atom: "Atom") -> tuple[object, ...]:
    """In the order of `_PROPERTIES`."""
    return (
        atom.GetSymbol(),
        atom.GetDegree(),
        atom.GetTotalNumHs(),
        atom.GetFormalCharge(),
        atom.GetHybridization().name,
        atom.GetIsAromatic(),
        atom.IsInRing(),
    )


def _table(source: str, names: list[str], rows: list[tuple[object, ...]]) -> Table:
    """Two columns of ids, and then categories."""
    columns = list(np.array(rows, object).reshape(-1, len(names)).T)
    return Table(source, names, columns, categorical=frozenset(names[2:]), undirected=True)
