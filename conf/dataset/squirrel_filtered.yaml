# Squirrel without its duplicate nodes, with the splits of Platonov et al. 2023.
name: squirrel_filtered
title: Squirrel, filtered
task: node
problem: classification
metric: accuracy
reader: heterophilous
counts: {nodes: 2223, edges: 93996, features: 2089, classes: 5}
published:
  GCN: {score: 45.01, source: Luo et al. 2024}
sources:
  heterophilous-graphs:
    url: https://raw.githubusercontent.com/yandex-research/heterophilous-graphs/a431395582e929d88271309716bea4fe24ce6318
    files:
      data/squirrel_filtered.npz: f06370ffb3116c5de8b7a600005400b2293c025e0ce2f6916d8201a825505ac7
