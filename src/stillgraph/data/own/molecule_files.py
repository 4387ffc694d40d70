"""`.smi` and SDF files, as tables with a column of SMILES strings."""

import re
from pathlib import Path

import numpy as np
import pandas as pd

from stillgraph.data.own.content import inner_suffix, read_text
from stillgraph.data.own.molecules import chemistry
from stillgraph.data.own.options import GRAPH_IDS, Options
from stillgraph.data.own.table import Table, key

_LINES, _RECORDS = (".smi", ".smiles"), (".sdf", ".sd")
_LINE = re.compile(r"(\S*(?: \|[^|]*\|)?)\s*(.*)")  # a SMILES string with any extension; the rest

Record = tuple[str, str, dict[str, str]]  # a SMILES string, a name and further values


def is_molecule_file(source: object) -> bool:
    return isinstance(source, str | Path) and inner_suffix(Path(source)) in _LINES + _RECORDS


def read_molecule_file(path: Path, options: Options) -> Table:
    """The molecules' names are their ids, unless some repeat or another column has the ids."""
    text = read_text(path, options.encoding)
    records = _lines(text) if inner_suffix(path) in _LINES else _records(text)
    frame = pd.DataFrame([values for _, _, values in records], dtype=object)
    columns = {name: frame[name].fillna("").to_numpy(object) for name in frame}
    columns = {
        name: cells for name, cells in columns.items() if key(name) != key(str(options.smiles))
    }
    columns[str(options.smiles)] = np.array([smiles for smiles, _, _ in records], object)
    names = [name or str(row) for row, (_, name, _) in enumerate(records, 1)]
    usual = [key(options.graph_id)] if options.graph_id else [*GRAPH_IDS, "id"]
    if not any(key(name) in usual for name in columns):
        ids = names if len(set(names)) == len(names) else range(1, len(names) + 1)
        columns[options.graph_id or "id"] = np.array(ids, object)
    return Table(str(path), list(columns), list(columns.values()))


def _lines(text: str) -> list[Record]:
    """Without names, a blank line is a row, so that every molecule keeps its number."""
    lines = [line.strip(" ") for line in text.rstrip().split("\n")]
    rows = [match.groups() for match in map(_LINE.match, lines) if match]
    if any(rest for _, rest in rows):
        rows = [row for row in rows if any(row)]
    if "smiles" not in key(rows[0][0]):
        return [(smiles, rest.split("\t")[0], {}) for smiles, rest in rows]
    separator = "\t" if "\t" in lines[0] else None
    header = rows[0][1].split(separator)
    records = []
    for smiles, rest in rows[1:]:
        values = dict(zip(header, rest.split(separator, len(header) - 1), strict=False))
        named = [values.pop(name) for name in list(values) if key(name) in ("name", "title")]
        records.append((smiles, " ".join(named), values))
    return records


def _records(text: str) -> list[Record]:
    """A record that breaks RDKit's rules is kept as it is written, so that its fault is named."""
    records: list[Record] = []
    with chemistry() as chem:
        checked, unchecked = chem.SDMolSupplier(), chem.SDMolSupplier()
        checked.SetData(text)
        unchecked.SetData(text, sanitize=False)
        for row in range(len(checked)):
            molecule = checked[row] or unchecked[row]
            if molecule is None:
                records.append(("", checked.GetItemText(row).partition("\n")[0].strip(), {}))
                continue
            values = {name: molecule.GetProp(name) for name in molecule.GetPropNames()}
            records.append((chem.MolToSmiles(molecule), molecule.GetProp("_Name").strip(), values))
    return records
