# Link prediction on the graph of any node dataset, whose labels it does not read. Each split holds
# out random links: by dataset.percents, or else 70 % train, 10 % validate and 20 % test.
defaults:
  - /links_schema@_here_
  - _self_
  - override /readout@_global_.readout: none

name: links
directed: null  # by default, unless every edge is listed in both directions
bipartite: null  # by default the edges decide
rounds: 150  # the number of trees

budgets:
  quick:
    n_trials: 2
    space:
      rounds: choice(50, 150)
  standard: &wide
    n_trials: 4
    space:
      rounds: choice(50, 100, 150, 300)
  paper: *wide
