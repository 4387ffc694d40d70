# The speeds at 207 road sensors in Los Angeles, every five minutes for a week (Zhao et al. 2019).
name: los_loop
title: Los-loop
task: node
problem: forecast
metric: rmse
reader: speed_tables
options: {horizon: 3, test_percent: 20}
counts: {nodes: 207}
published:
  T-GCN: {score: 5.126, source: Zhao et al. 2019}
sources:
  t-gcn:
    url: https://raw.githubusercontent.com/lehaifeng/T-GCN/219a2346f5bf68d54d91a948e7a41a08f9edc46b
    files:
      data/los_adj.csv: 7a6eb41e10677992b5af50f5ab187c6c05c5c3a92cb973950cfddbf857361e76
      data/los_speed.csv: 7b732d86ae32b2930595becba28aff39dacbfb2197e250fc0332e1744ce2cbf4
