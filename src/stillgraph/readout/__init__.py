"""The ridge readout, solved in float64 for all penalties at once.

All products here go through SciPy's BLAS. NumPy ships a second one, and alternating between the
two leaves their idle threads spinning against each other.
"""
