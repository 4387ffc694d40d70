# scikit-learn's digits as one nearest-neighbour graph. Needs no download.
name: digits_knn
task: node
reader: digits_knn
splits: stratified
counts: {nodes: 1797, edges: 17970, features: 64, classes: 10}
