# Weekly cases of chickenpox in the counties of Hungary, standardised (Rozemberczki et al. 2021).
name: chickenpox
title: Chickenpox
task: node
problem: forecast
metric: mse
reader: signal_json
options: {horizon: 1, test_percent: 10}
counts: {nodes: 20, edges: 102}
sources:
  pytorch_geometric_temporal:
    url: https://raw.githubusercontent.com/benedekrozemberczki/pytorch_geometric_temporal/adefe44265ad8faf239fd6cf3b59b95ca3ee60aa
    files:
      dataset/chickenpox.json: 724b48cfb274b2ecbb855bdb99b970b5ef9dd3671694fa477435dc1e08293735
