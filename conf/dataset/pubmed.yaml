# Citations (Planetoid, Yang et al. 2016), with the splits of Pei et al. 2020.
name: pubmed
title: Pubmed
task: node
problem: classification
metric: accuracy
reader: planetoid
counts: {nodes: 19717, edges: 88648, features: 500, classes: 3}
published:
  H2GCN: {score: 89.49, source: Luan et al. 2022}
  LINKX: {score: 87.86, source: Luan et al. 2022}
  GloGNN: {score: 89.62, source: Luan et al. 2022}
  ACM-GCN: {score: 90.0, source: Luan et al. 2022}
sources:
  geom-gcn:
    url: https://raw.githubusercontent.com/graphdml-uiuc-jlu/geom-gcn/f1fc0d14b3b019c562737240d06ec83b07d16a8f
    files:
      data/ind.pubmed.allx: 508e538e2abdccdd54c4d3e9f49d638b4af7107d85845f66ddea5a5152658b7e
      data/ind.pubmed.ally: 0c37bbe3b5014ec365e9d393cf4791925e5ed94fb194305d74f064a8d7b50f0e
      data/ind.pubmed.tx: 4eb5f5d0f30f26497eb0ac6ac9719d09c67e284f1ed0385c93f3ef27a671da3d
      data/ind.pubmed.ty: ee2e0d4819d9fbcc403689c3bf2e49face401b605932f093bc58ab6461130fdd
      data/ind.pubmed.graph: 5b89f0036ca22909471f1e6558eb42fa06e0c730a577bde5b058b40638f81dc9
      data/ind.pubmed.test.index: b101d421688bbaecbd82e8a18f1e282378d6830f3a37666f28ebc47f844341b5
      splits/pubmed_split_0.6_0.2_0.npz: a15825b5bf77ffd2e9179e354f455bb9a6f8c4886cb28796688a38d45d75bdc9
      splits/pubmed_split_0.6_0.2_1.npz: 51f2349156410d851859ff4858ecd401d05d024f1a3936250dd8e844a6fd527b
      splits/pubmed_split_0.6_0.2_2.npz: d94a2a3d607f23d7dc88dabb966db7c7da187e0a2af3c848d88ab0c5452c4a2b
      splits/pubmed_split_0.6_0.2_3.npz: 62c389ddac567fcd25654db846fc693973c69cddf083f5495d33b592a768515e
      splits/pubmed_split_0.6_0.2_4.npz: 3b2bbeb2f4bbee257bb4c626c15c3e3dd0e9da6ed23bf16f6ac520b95e18f84d
      splits/pubmed_split_0.6_0.2_5.npz: 23aea01576f71aa165cd70564fb53b3f158d1ff71c1227e062797870fe130551
      splits/pubmed_split_0.6_0.2_6.npz: 9122bd4e8e42cab8d33e952693d18d0f49c5f11327b922baefb81228ee903c44
      splits/pubmed_split_0.6_0.2_7.npz: 958706e960939c716a5204671c08399864600ce82094755b2e61975137ccfae9
      splits/pubmed_split_0.6_0.2_8.npz: 764dd33802022d7ab2595f08f21b424e83007aceeb5f85c9403c74bf791f56f6
      splits/pubmed_split_0.6_0.2_9.npz: b9d4b4362fc02751c168f68f4120ab2fb516f4c84d447571653f1cd692946a66
