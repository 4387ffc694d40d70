# Protein structures (TUDataset, Morris et al.), with the folds of Errica et al. 2020.
name: dd
title: D&D
task: graph
problem: classification
metric: accuracy
reader: tu
counts: {graphs: 1178, nodes: 334925, edges: 1686092, features: 89, classes: 2}
published:
  GIN: {score: 75.3, source: Errica et al. 2020}
  no edges: {score: 78.4, source: README of diningphil/gnn-comparison}
sources:
  tu:
    url: https://www.chrsmrrs.com/graphkerneldatasets
    files:
      DD.zip: null  # archives get repacked, so the counts check this one
  gnn-comparison:
    url: https://raw.githubusercontent.com/diningphil/gnn-comparison/c524e97193e31195370efc2c3c344dd1d8f5c460
    files:
      data_splits/CHEMICAL/DD_splits.json: 3acb1dbb1c7d52d019be2996ba52b9e1e7e9410eb5a84aad2eff766392aba8a8
