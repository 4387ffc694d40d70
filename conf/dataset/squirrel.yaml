# Wikipedia pages (Rozemberczki et al.), with the splits of Pei et al. 2020.
name: squirrel
title: Squirrel
task: node
problem: classification
metric: accuracy
reader: geom_gcn
counts: {nodes: 5201, edges: 217073, features: 2089, classes: 5}
published:
  H2GCN: {score: 36.48, source: Luan et al. 2022}
  LINKX: {score: 61.81, source: Luan et al. 2022}
  GloGNN: {score: 57.54, source: Luan et al. 2022}
  ACM-GCN: {score: 55.19, source: Luan et al. 2022}
  Dir-GNN: {score: 75.31, source: Rossi et al. 2023}
  FaberNet: {score: 76.71, source: Koke and Cremers 2024 (second-hand)}
sources:
  geom-gcn:
    url: https://raw.githubusercontent.com/graphdml-uiuc-jlu/geom-gcn/f1fc0d14b3b019c562737240d06ec83b07d16a8f
    files:
      new_data/squirrel/out1_graph_edges.txt: 453d8e96754d68e2ab0a7ebb56f93506b59531d95abaec7a2b46fe1eae7c39cd
      new_data/squirrel/out1_node_feature_label.txt: ac15ab755983717a187992eef8ce2017aae33ea444fd655b07e4662690dcc03a
      splits/squirrel_split_0.6_0.2_0.npz: f112b88d3354e86d164d4d915b6a1f695c10f0e01e3e6b9893fc7b09bb93191d
      splits/squirrel_split_0.6_0.2_1.npz: 2486c687c8befb55930a6237f76f1d86ce2ba345782eda6157f4e752d05f304f
      splits/squirrel_split_0.6_0.2_2.npz: d62ff83862ad96022d3400dfc9b7ca405834ca62767319d97c36b3f02db978c0
      splits/squirrel_split_0.6_0.2_3.npz: af3d90e0b2718ac7417e10e8b5b382443667412e846cabc3cc4e4a592f4cedae
      splits/squirrel_split_0.6_0.2_4.npz: fbe848298bb72b88db0704050cf216e2a93c916540d577906f3e644b679a6a2c
      splits/squirrel_split_0.6_0.2_5.npz: cd04fab46a181151ddd97ce93c65fe79558fb79ffa230b62f488ebfaf5fdcd75
      splits/squirrel_split_0.6_0.2_6.npz: b9189f7903ca7556a025c54dd5be6c00ec5952d4299e71630bc9876157676412
      splits/squirrel_split_0.6_0.2_7.npz: ea7fb3ca5d5aa45b917b99fb7d64d4e87322b2b5303a0156c547aa3f1a6c8941
      splits/squirrel_split_0.6_0.2_8.npz: b43faa190ca6dd4885a39dfc2a93d59f56f5174f3567bdbc49b18dd9cd9b7fb4
      splits/squirrel_split_0.6_0.2_9.npz: 529ade4b86fd191908a96011f25c454653083674b6d4f090b3fdd27af2d14f62
