# Protein structures (TUDataset, Morris et al.), with the folds of Errica et al. 2020.
name: proteins
title: PROTEINS
task: graph
problem: classification
metric: accuracy
reader: tu
options: {node_attributes: false}  # Errica et al. use only the three node labels
counts: {graphs: 1113, nodes: 43471, edges: 162088, classes: 2}
published:
  no edges: {score: 75.8, source: Errica et al. 2020}
sources:
  tu:
    url: https://www.chrsmrrs.com/graphkerneldatasets
    files:
      PROTEINS.zip: null  # archives get repacked, so the counts check this one
  gnn-comparison:
    url: https://raw.githubusercontent.com/diningphil/gnn-comparison/c524e97193e31195370efc2c3c344dd1d8f5c460
    files:
      data_splits/CHEMICAL/PROTEINS_full_splits.json: 785c4225474a5467427b704e424602e6a4b88ebd3463cf152d3ec82d2422cd6a
