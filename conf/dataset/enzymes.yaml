# Enzyme structures (TUDataset, Morris et al.), with the folds of Errica et al. 2020.
name: enzymes
title: ENZYMES
task: graph
problem: classification
metric: accuracy
reader: tu
counts: {graphs: 600, nodes: 19580, edges: 74564, features: 21, classes: 6}
sources:
  tu:
    url: https://www.chrsmrrs.com/graphkerneldatasets
    files:
      ENZYMES.zip: null  # archives get repacked, so the counts check this one
  gnn-comparison:
    url: https://raw.githubusercontent.com/diningphil/gnn-comparison/c524e97193e31195370efc2c3c344dd1d8f5c460
    files:
      data_splits/CHEMICAL/ENZYMES_splits.json: 105daf1c521fbbb05c1500fba13446d74d7d2a85d385b8e4b1f08b4b4e00541a
