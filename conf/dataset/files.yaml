# Your own files, as in `dataset=files dataset.edges=edges.csv dataset.nodes=nodes.csv dataset.label=topic`.
# For DVC, copy this file to <name>.yaml, fill it in, and list the name in params.yaml.
name: files
task: node  # or graph
reader: files
splits: stratified
edges: null  # a table, an NPZ file or a TU folder
nodes: null
graphs: null  # a table of graph labels
label: null
options: {}  # read_graph's other options, such as {undirected: true, ignore: [name]}
