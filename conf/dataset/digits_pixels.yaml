# scikit-learn's digits as one pixel graph an image. Needs no download.
name: digits_pixels
task: graph
reader: digits_pixels
splits: stratified
counts: {graphs: 1797, nodes: 58736}
