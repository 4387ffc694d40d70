# Any PyG dataset class or function, as in `dataset=pyg dataset.loader=torch_geometric.datasets.KarateClub`.
name: ${loader_name:${.loader},${.options}}  # such as KarateClub or Planetoid-Cora
task: node  # or graph
problem: classification  # or regression, or multilabel
metric: null  # by default accuracy, rmse or roc_auc, by the problem
reader: pyg
splits: default  # its own if it has test rows, with any missing validation rows drawn; or else stratified
loader: null  # an import path, such as mine.load for the function load in mine.py
options: {}  # its keyword arguments, as in +dataset.options.name=Cora
