# Your own files, as in `dataset=files dataset.edges=edges.csv dataset.nodes=nodes.csv dataset.label=topic`.
# A database is `dataset=files dataset.schema=schema.yaml dataset.label=target +dataset.options.table=dnf`.
# For DVC, copy this file to <name>.yaml, fill it in, and list the name in params.yaml.
name: files
task: node  # also for a database's rows; or graph
problem: classification  # or regression, or multilabel
metric: null  # by default accuracy, rmse or roc_auc, by the problem
reader: files
splits: default  # as `stillgraph fit` splits; or stratified, whatever the columns say
edges: null  # a table, an NPZ file or a TU folder
nodes: null
graphs: null  # a table of graph labels
schema: null  # a schema's file, in place of those three
label: null  # a column, or for regression and multilabel a list of them
# read_graph's other options, such as {undirected: true, ignore: [name]}; for the split,
# split_column, time_column, group_column or random_split; and for a database, table, horizon or delay
options: {}
