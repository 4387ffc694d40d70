"""The counties of the United States in 2012, joined where they share a border."""

from pathlib import Path

import numpy as np

from stillgraph.data.benchmarks.catalog import BadSetting, DatasetSpec
from stillgraph.data.dataset import Dataset, assemble

# Beside the vote margin, `election`: each statistic's file and column.
_STATISTICS = {
    "income": ("income.csv", "MedianIncome2012"),
    "migration": ("population.csv", "R_NET_MIG_2012"),
    "births": ("population.csv", "R_birth_2012"),
    "deaths": ("population.csv", "R_death_2012"),
    "education": ("education.csv", "BachelorRate2012"),
    "unemployment": ("unemployment.csv", "Unemployment_rate_2012"),
}


def counties(files: list[Path], spec: DatasetSpec) -> Dataset:
    """The counties that have all seven statistics, in the order of their FIPS codes.

    `label` names the targets. The other statistics, standardised, are the features.
    """
    import pandas as pd  # slow to import

    def table(name: str, **options: object) -> pd.DataFrame:
        return pd.read_csv(files[0].with_name(name), encoding="latin-1", **options)

    votes = table("election.csv", index_col=0)
    columns = {"election": (votes.gop_2012 - votes.dem_2012) / (votes.gop_2012 + votes.dem_2012)}
    for name, (file, column) in _STATISTICS.items():
        columns[name] = table(file, index_col=0, usecols=["FIPS", column], thousands=",")[column]
    names = np.atleast_1d(spec.label).tolist()
    if not set() < set(names) < columns.keys():
        raise BadSetting(f"dataset.label must name some, but not all, of {', '.join(columns)}")
    statistics = pd.DataFrame(columns).dropna().sort_index()

    # A county's code stands only on the first of its lines, and it counts as its own neighbour.
    borders = table("adjacency.txt", sep="\t", header=None, usecols=[1, 3]).ffill().astype(int)
    edges = np.array([statistics.index.get_indexer(borders[end]) for end in borders])
    edges = edges[:, (edges >= 0).all(axis=0) & (edges[0] != edges[1])]
    x = statistics.drop(columns=names).to_numpy()
    return assemble(
        (x - x.mean(axis=0)) / x.std(axis=0),
        np.hstack([edges, edges[::-1]]),
        statistics[names].to_numpy(),
        problem="regression",
        names=tuple(names),
    )
