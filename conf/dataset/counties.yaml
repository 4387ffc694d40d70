# Counties of the United States in 2012 (Jia and Benson 2020, from government tables).
name: counties
title: US counties
task: node
problem: regression
metric: r2
reader: counties
label: election  # or any of income, migration, births, deaths, education and unemployment
percents: [60, 20, 20]  # of random splits
counts: {nodes: 3111}
published:
  best logged: {score: 0.691, source: Jia and Benson 2020}
sources:
  gnn-residual-correlation:
    url: https://raw.githubusercontent.com/000Justin000/gnn-residual-correlation/03608b39b0da2c64293ba685213585de4ff8291f
    files:
      datasets/election/adjacency.txt: b6df774db9ad5b94c47036379e207dd4622e46ef22c01ca2b7603453a4901014
      datasets/election/education.csv: 3255ea5a4736c1a6f7dfa9e9aa39bb560ca533e3646a17222c04e71075f6f48a
      datasets/election/election.csv: 247888dab80432e03f6d42a8c0458356ad4115c03e3c84171cc9726395d85684
      datasets/election/income.csv: 99d4c883e58b21a0cfcb03832796be6755962faab9b901b487e02df31a0f0e89
      datasets/election/population.csv: c1e1154e90db331c88b57943c7fed9ffab634791db85e4aceb517bffd6a5f1f9
      datasets/election/unemployment.csv: 28150633ee40f8c16b15d85da7ff567a49de7e56a2b31258c04d7a857ee6f38b
