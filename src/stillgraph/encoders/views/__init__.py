"""The views of `auto`: descriptions of nodes or graphs, and the kernels on them."""
