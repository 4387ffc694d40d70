"""The views of `auto`: untrained descriptions of a node or a graph, and kernels between them."""
