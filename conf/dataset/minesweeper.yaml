# A grid in which a fifth of the cells are mines, with the splits of Platonov et al. 2023.
name: minesweeper
title: Minesweeper
task: node
problem: classification
metric: roc_auc
reader: heterophilous
counts: {nodes: 10000, edges: 78804, features: 7, classes: 2}
published:
  GCN: {score: 97.86, source: Luo et al. 2024}
sources:
  heterophilous-graphs:
    url: https://raw.githubusercontent.com/yandex-research/heterophilous-graphs/a431395582e929d88271309716bea4fe24ce6318
    files:
      data/minesweeper.npz: e664c8dacf1e8ac466c2c09ed4b237bd2c5541f47a6eae9c6092cb87f16412b3
