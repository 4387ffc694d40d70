# A dataset of your own. Put its files in inputs/, name the column of labels here, and add mine to
# node.datasets.
defaults: [files, _self_]
name: mine
edges: inputs/edges.csv
nodes: inputs/nodes.csv
label: label
