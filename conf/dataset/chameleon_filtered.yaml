# Chameleon without its duplicate nodes, with the splits of Platonov et al. 2023.
name: chameleon_filtered
title: Chameleon, filtered
task: node
problem: classification
metric: accuracy
reader: heterophilous
counts: {nodes: 890, edges: 17708, features: 2325, classes: 5}
published:
  GCN: {score: 46.29, source: Luo et al. 2024}
sources:
  heterophilous-graphs:
    url: https://raw.githubusercontent.com/yandex-research/heterophilous-graphs/a431395582e929d88271309716bea4fe24ce6318
    files:
      data/chameleon_filtered.npz: bf46f07e1fb5249280447e5fe3100f3e82fc4b93ad1e13ffcfdec924b6ac0bb5
