"""The model that `fit` has for graphs too large for the kernels of `auto`."""
