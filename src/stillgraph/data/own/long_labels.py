"""A table with a row for each id and label, as one with a row for each id."""

from dataclasses import replace

import numpy as np
import pandas as pd

from stillgraph.data.own.options import LABELS, Options
from stillgraph.data.own.spelling import truth
from stillgraph.data.own.table import Table, key
from stillgraph.data.own.tags import holds_lists


def with_labels_gathered(table: Table, ids: int, options: Options) -> Table:
    """Unchanged, unless ids repeat in a multilabel problem on rows that differ only in a label."""
    if options.problem != "multilabel" or len(options.label_names) > 1:
        return table
    label = table.find(None, map(key, options.label_names or LABELS))
    if label is None or label == ids or holds_lists(table, label):
        return table
    owners, tags = pd.factorize(table.texts(ids))[0], table.texts(label)
    first = np.unique(owners, return_index=True)[1]
    if len(first) == len(table) or all(truth(tag) is not None for tag in set(tags) - {""}):
        return table
    for column in set(range(len(table.names))) - {label}:
        if (
            table.names[column]
            and (table.texts(column)[first][owners] != table.texts(column)).any()
        ):
            return table
    lists = pd.Series(tags, dtype=object).groupby(owners).agg(list)
    gathered = table.with_rows(first)
    columns = list(gathered.columns)
    columns[label] = np.fromiter((own if any(own) else None for own in lists), object, len(first))
    return replace(gathered, columns=columns)
