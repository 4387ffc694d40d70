# Citations (Planetoid, Yang et al. 2016), with the splits of Pei et al. 2020.
name: cora
title: Cora
task: node
problem: classification
metric: accuracy
reader: planetoid
counts: {nodes: 2708, edges: 10556, features: 1433, classes: 7}
published:
  H2GCN: {score: 87.87, source: Luan et al. 2022}
  LINKX: {score: 84.64, source: Luan et al. 2022}
  GloGNN: {score: 88.31, source: Luan et al. 2022}
  ACM-GCN: {score: 87.91, source: Luan et al. 2022}
sources:
  geom-gcn:
    url: https://raw.githubusercontent.com/graphdml-uiuc-jlu/geom-gcn/f1fc0d14b3b019c562737240d06ec83b07d16a8f
    files:
      data/ind.cora.allx: 9419ba2f26f5c35243db64aba110e0f35a04851609e0dc5433450676ca6b8543
      data/ind.cora.ally: 2b998f5cc7fedc86e7f97ca2498f47a1ffc1462c29e2d578b23bf3f62b6e7d71
      data/ind.cora.tx: b9afbaa4a400df991f6f02ef677e1e44da55ffc04801fd02f9e673987829226a
      data/ind.cora.ty: 41f5ac76596a1699cc33f53084a2419e92961c42bb75f36fc38e616d348532ad
      data/ind.cora.graph: 58f13302f39dde8852dad6fe6d15b89b077b6d7f837626bce671ef80344b383d
      data/ind.cora.test.index: 297ce89af2b51a6a194181c7dbe1796c6a1cf9cd9349a88383b1b1e227867875
      splits/cora_split_0.6_0.2_0.npz: 619931e6c3f0248bf9c7b6be24680a0a617bcfaba661cb0d7afaee8e18a74a51
      splits/cora_split_0.6_0.2_1.npz: d24be667034cb15a55bbf512dbae07b39c758eed66a9ba27106fa795422fe11c
      splits/cora_split_0.6_0.2_2.npz: 811fb695c4c9ab0a53ab3a665bf4232652a08a6e38faac5b43a7da43a8454b74
      splits/cora_split_0.6_0.2_3.npz: 9d9c19d88a689b76a4b97e8694ef8d20cb0f1b192bbd05a0d5649c91f0cb6ef4
      splits/cora_split_0.6_0.2_4.npz: 3040b6bc0ddfff3757d55f514becf0b1b6b2e382114bfb0bc900dbcbb58fca17
      splits/cora_split_0.6_0.2_5.npz: 52373862971060e366829930332acabaa90cc6f41019c52bf6c92e4c22f8f093
      splits/cora_split_0.6_0.2_6.npz: 07847ea94e8b19970cf86731f19869aac0c56310d27f687d0feb9553d7525dd6
      splits/cora_split_0.6_0.2_7.npz: 262573079c8b1f4bc043d32edd3d23a6c36f1d7258efe60c11a6197ba0eee560
      splits/cora_split_0.6_0.2_8.npz: d6c6a2163aeadd103ae386e800e473d2388da866f3f464199180d9b0e2f7d6cc
      splits/cora_split_0.6_0.2_9.npz: 9d236d0cf723871d88dea567afe92d50c11d0ffba280349a5cc7f5f2ea42202f
