"""SMILES strings as graphs of atoms, through RDKit. The benchmarks are read through this too."""

import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any

import numpy as np

from stillgraph.data.own.encoding import Encoding
from stillgraph.data.own.options import GRAPH_IDS, Options
from stillgraph.data.own.resolving import filled, unique_index
from stillgraph.data.own.table import Table, Tables, key
from stillgraph.errors import MissingExtra, StillgraphError

if TYPE_CHECKING:
    from rdkit.Chem import Atom, Mol

_PROPERTIES = ("element", "degree", "hydrogens", "charge", "hybridisation", "aromatic", "in ring")
_STEREO, _FLAT = "stereo", "unspecified"
_MOST_NAMED = 500  # beyond this many faults, the column is likely the wrong one
_MOST_CIP_STEPS = 1_250_000  # as RDKit advises; a symmetric cage could take hours


@dataclass(frozen=True)
class Molecules(Tables):
    """`graphs` has a row for each molecule that could be read."""

    smiles: Sequence[str] = ()  # of those rows
    unread: Mapping[str, str] = field(default_factory=dict)  # the cause for each other one, by id
    faults: Sequence[str] = ()  # those causes, each with its place
    listed: Sequence[str] = ()  # the ids of both kinds, in the input's order

    def set_aside(self, allowed: bool) -> tuple[Mapping[str, str], Sequence[str]]:
        """`unread` and `listed`. Unless such rows are allowed, all are named in one refusal."""
        if self.unread and not (allowed and self.smiles):
            remedy = f"{len(self.unread):,} molecule(s) cannot be read; correct or remove them"
            more = f"; and {len(self.faults) - _MOST_NAMED:,} more" * (
                len(self.faults) > _MOST_NAMED
            )
            raise StillgraphError(f"{remedy}. {'; '.join(self.faults[:_MOST_NAMED])}{more}")
        return self.unread, self.listed


@contextmanager
def chemistry() -> Iterator[Any]:
    """RDKit's `Chem`, without its own messages."""
    try:
        from rdkit import Chem, rdBase
    except ImportError:
        raise MissingExtra(
            "reading molecules needs RDKit; install it with `pip install rdkit`, or with "
            "stillgraph's extra `molecules`"
        ) from None
    with rdBase.BlockLogs():
        yield Chem


def from_smiles(table: Table, options: Options, like: Encoding | None) -> Molecules:
    """A table of molecules, with tables of their atoms and bonds."""
    column = table.require(str(options.smiles))
    owner = options.graph_id or "graph_id"
    found = table.find(options.graph_id, (*GRAPH_IDS, "id"))
    numbers = np.arange(1, len(table) + 1).astype(str).astype(object)
    ids = numbers if found is None else filled(table, found)
    unique_index(table, ids, ids)
    texts, faults = table.texts(column), dict[int, str]()
    atoms, bonds = list[tuple[object, ...]](), list[tuple[object, ...]]()
    for row, smiles in enumerate(texts):
        try:
            molecule, stereo = _checked(smiles)
        except StillgraphError as error:
            faults[row] = str(error)
            continue
        first = len(atoms)
        atoms += [
            (ids[row], first + number, *properties(atom), stereo[number])
            for number, atom in enumerate(molecule.GetAtoms())
        ]
        bonds += [
            (first + b.GetBeginAtomIdx(), first + b.GetEndAtomIdx(), b.GetBondType().name)
            for b in molecule.GetBonds()
        ]

    nodes = _table(f"the atoms of {table.source}", [owner, "atom", *_PROPERTIES, _STEREO], atoms)
    if like:
        uses_stereo = any(own.name == _STEREO for own in like.columns)
    else:
        uses_stereo = any(atom[-1] != _FLAT for atom in atoms)
    if not uses_stereo:
        nodes = replace(nodes, names=nodes.names[:-1], columns=nodes.columns[:-1])
    others = [i for i in range(len(table.names)) if i not in (found, column)]
    others = [i for i in others if key(table.names[i]) != key(owner)]
    names, columns = [table.names[i] for i in others], [table.columns[i] for i in others]
    graphs = replace(table, names=[owner, *names], columns=[ids, *columns])
    kept = np.setdiff1d(np.arange(len(table)), list(faults))
    return Molecules(
        _table(f"the bonds of {table.source}", ["source", "target", "bond"], bonds),
        nodes,
        graphs.with_rows(kept) if faults else graphs,
        id="atom",
        smiles=list(texts[kept]),
        unread={ids[row]: cause for row, cause in faults.items()},
        faults=[str(table.error(row, cause)) for row, cause in faults.items()],
        listed=list(ids),
    )


def parse(smiles: str) -> "Mol | None":
    """Valences are not checked yet: the benchmark Tox21 has eight salts that RDKit rejects."""
    with chemistry() as chem:
        molecule = chem.MolFromSmiles(smiles, sanitize=False)
        if molecule is None or not molecule.GetNumAtoms():
            return None
        molecule.UpdatePropertyCache(strict=False)
        molecule = chem.RemoveHs(molecule, sanitize=False)
        steps = chem.SanitizeFlags.SANITIZE_ALL ^ chem.SanitizeFlags.SANITIZE_PROPERTIES
        return None if chem.SanitizeMol(molecule, steps, catchErrors=True) else molecule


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


def skeletons(texts: Sequence[str], scaffolds: bool) -> list[str]:
    """One spelling for each molecule, without its counter-ions and its stereochemistry.

    With `scaffolds`, a molecule that has rings is cut down to its Bemis-Murcko scaffold.
    """
    found = {}
    with chemistry() as chem:
        for smiles in set(texts):
            fragments = chem.GetMolFrags(parse(smiles), asMols=True)
            parent = max(fragments, key=lambda part: (part.GetNumAtoms(), chem.MolToSmiles(part)))
            if scaffolds and parent.GetRingInfo().NumRings():
                parent = chem.MurckoDecompose(parent)
                parent.UpdatePropertyCache(strict=False)
            found[smiles] = chem.MolToSmiles(parent, isomericSmiles=False)
    return [found[smiles] for smiles in texts]


def _checked(smiles: str) -> tuple["Mol", list[str]]:
    """The molecule, if RDKit's own rules allow it, and the stereochemistry of each atom."""
    named = f"the SMILES string {smiles[:80]!r}"
    if not smiles:
        raise StillgraphError("no SMILES string or structure is given")
    if re.search(r"\s[^|]", smiles):  # RDKit would drop the rest, unless it is an extension
        raise StillgraphError(f"{named} has a space")
    if (molecule := parse(smiles)) is None:
        raise StillgraphError(f"{named} cannot be read")
    with chemistry() as chem:
        try:
            chem.SanitizeMol(strict := chem.Mol(molecule))
            return molecule, _stereo(strict, chem)
        except (ValueError, RuntimeError) as error:
            raise StillgraphError(f"RDKit rejects {named}: {error}") from None


def _stereo(molecule: "Mol", chem: Any) -> list[str]:
    """R or S for a centre, and E or Z for both atoms of a double bond."""
    chem.AssignStereochemistry(molecule, cleanIt=True, force=True)
    chem.AssignCIPLabels(molecule, maxRecursiveIterations=_MOST_CIP_STEPS)
    codes = [_FLAT] * molecule.GetNumAtoms()
    for bond in molecule.GetBonds():
        if bond.HasProp("_CIPCode"):
            codes[bond.GetBeginAtomIdx()] = codes[bond.GetEndAtomIdx()] = bond.GetProp("_CIPCode")
    for atom in molecule.GetAtoms():
        if atom.HasProp("_CIPCode"):
            codes[atom.GetIdx()] = atom.GetProp("_CIPCode")
    return [f"pseudo-{code}" if code.islower() and code != _FLAT else code for code in codes]


def _table(source: str, names: list[str], rows: list[tuple[object, ...]]) -> Table:
    """Two columns of ids, and then categories."""
    columns = list(np.array(rows, object).reshape(-1, len(names)).T)
    return Table(source, names, columns, categorical=frozenset(names[2:]), undirected=True)
