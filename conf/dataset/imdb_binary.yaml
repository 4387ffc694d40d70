# Actors' collaborations, with no features (TUDataset, Morris et al.), and the folds of Errica et al. 2020.
name: imdb_binary
title: IMDB-BINARY
task: graph
problem: classification
metric: accuracy
reader: tu
counts: {graphs: 1000, nodes: 19773, edges: 193062, features: 1, classes: 2}
published:
  CGMM: {score: 72.7, source: README of diningphil/gnn-comparison}
sources:
  tu:
    url: https://www.chrsmrrs.com/graphkerneldatasets
    files:
      IMDB-BINARY.zip: null  # archives get repacked, so the counts check this one
  gnn-comparison:
    url: https://raw.githubusercontent.com/diningphil/gnn-comparison/c524e97193e31195370efc2c3c344dd1d8f5c460
    files:
      data_splits/COLLABORATIVE_DEGREE/IMDB-BINARY_splits.json: da73a722e88ee867b67e10efc2791c15fed0eab280c95269b9d814d145398d9a
