# Citations (Planetoid, Yang et al. 2016), with the splits of Pei et al. 2020.
name: citeseer
title: Citeseer
task: node
problem: classification
metric: accuracy
reader: planetoid
counts: {nodes: 3327, edges: 9104, features: 3703, classes: 6}
published:
  H2GCN: {score: 77.11, source: Luan et al. 2022}
  LINKX: {score: 73.19, source: Luan et al. 2022}
  GloGNN: {score: 77.41, source: Luan et al. 2022}
  ACM-GCN: {score: 77.32, source: Luan et al. 2022}
sources:
  geom-gcn:
    url: https://raw.githubusercontent.com/graphdml-uiuc-jlu/geom-gcn/f1fc0d14b3b019c562737240d06ec83b07d16a8f
    files:
      data/ind.citeseer.allx: 2ac30345d95c9ec933a817ee0bdd6a5f077f8c184a20e696910192d534414668
      data/ind.citeseer.ally: f704b2d986dde6c2669934de1f3ae5696a6cf9455c0f6b2646a2d135ea0a1c95
      data/ind.citeseer.tx: 539a8906a2da97628d212f2fdd668c109a8b3f0d36574b59e5d3fd5b5303da21
      data/ind.citeseer.ty: 55e5bd1ba1e733a04598753ad1a8d57957f4b8f89e74519f41f4f4938767e4ce
      data/ind.citeseer.graph: d79a4ef9d3e7169aee8946145f6b7306e35bc79bffad26346cfb94e10e9912a7
      data/ind.citeseer.test.index: 2af990671580b6b2df5d158d1038f8292e30c9cd821b5453f399659b25b723d4
      splits/citeseer_split_0.6_0.2_0.npz: 31d483e4c9cbdd031c35e284fbda3935bfda6901b8618e4ef0381af5b9143582
      splits/citeseer_split_0.6_0.2_1.npz: 1e02e3220676a90715b5a868b207dc19f49e5bc13ef1e8a8c8305fb46e028659
      splits/citeseer_split_0.6_0.2_2.npz: 910ce9d1a9c12f2ce84486fa7d1953d560c2cf57f9e0c213a4ae362ca56bff77
      splits/citeseer_split_0.6_0.2_3.npz: e8c84d2e0099b3c0d692a68126c03370579f0cd83c0dab42b25a0fb3b94cb2c6
      splits/citeseer_split_0.6_0.2_4.npz: a45c9e6b4abe527499a1a1bf545063cdc910c82ef4676f1ef4e483bb77712c8e
      splits/citeseer_split_0.6_0.2_5.npz: fc0f6091daab2b0f37a3522dbc60052d9bce4209e7c06482f6beb61a4ed442b9
      splits/citeseer_split_0.6_0.2_6.npz: c99f610ff84bf5f5c3fe71b548c3cdf9c9bf02185d0152432b290877df1c4a3b
      splits/citeseer_split_0.6_0.2_7.npz: 26bb7e5ea3aed014df5765af845fae70db9cdbb8875c46fc89cc4d6d042fb182
      splits/citeseer_split_0.6_0.2_8.npz: f8efadce7a3732ac39ec6625f591c9ed0b4222d95257f25f2a05ad5518e4a7eb
      splits/citeseer_split_0.6_0.2_9.npz: d9e586dad1886b3e1fdf3999140a192bb0cacea67c7849262ec862b8e7286cdf
