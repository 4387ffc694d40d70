"""Solvers on arrays. They take a matrix of targets, and know no encoder and no class label.

All products here go through SciPy's BLAS. NumPy ships a second one, and alternating between the
two leaves their idle threads spinning against each other.
"""
