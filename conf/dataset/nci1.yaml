# Molecules (TUDataset, Morris et al.), with the folds of Errica et al. 2020.
name: nci1
title: NCI1
task: graph
problem: classification
metric: accuracy
reader: tu
counts: {graphs: 4110, nodes: 122747, edges: 265506, features: 37, classes: 2}
published:
  GIN: {score: 80.0, source: Errica et al. 2020}
  WL-OA kernel: {score: 86.15, source: a rerun on other folds in an ETH thesis (second-hand)}
sources:
  tu:
    url: https://www.chrsmrrs.com/graphkerneldatasets
    files:
      NCI1.zip: null  # archives get repacked, so the counts check this one
  gnn-comparison:
    url: https://raw.githubusercontent.com/diningphil/gnn-comparison/c524e97193e31195370efc2c3c344dd1d8f5c460
    files:
      data_splits/CHEMICAL/NCI1_splits.json: 1c961b85422fb557edade036f614869bb996323efd21dbfa4b40ff1b80304924
