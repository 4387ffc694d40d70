# Messages among the students of a university (Panzarasa, Opsahl and Carley 2009), from a third
# party's copy in DyGLib's layout. The split by time and the metric are DyGLib's (Yu et al. 2023).
name: uci_messages
title: UCI messages
task: node
problem: links
metric: batch_average_precision
reader: dyglib_events
splits: published
percents: [70, 15, 15]
counts: {nodes: 1899, edges: 20296}
published:
  DyGFormer: {score: 95.8, source: Lu et al. 2024}
  TPNet: {score: 97.35, source: Lu et al. 2024}
sources:
  stg:
    url: https://raw.githubusercontent.com/evaasun/STG/5ab3729207e1906b9dbdf853cf4b431a23ab4460
    files:
      processed_data/uci/ml_uci.csv: 5ba41c54e0f9fa1031924cf5ed34d6b3d5c38fd5468364a394900fb4474f302f
