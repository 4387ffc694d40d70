# The readout of node.yaml on a dataset of nodes, and that of graph.yaml on a dataset of graphs.
penalties: >-
  ${by_task:[1e-5, 1e-4, 1e-3, 1e-2, 0.1, 1, 10, 100],
  [0, 1e-4, 1e-3, 1e-2, 0.1, 1, 10, 100, 1e3, 1e4, 1e5]}
penalty: null  # one number replaces the list, so that a search can sample it
per_sample: ${by_task:true,false}
