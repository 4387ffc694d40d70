# The graph paper's penalties, which are scikit-learn's alpha. 0 is the minimum-norm solution.
penalties: [0, 1.0e-4, 1.0e-3, 1.0e-2, 0.1, 1, 10, 100, 1.0e+3, 1.0e+4, 1.0e+5]
penalty: null  # one number replaces the list, so that a search can sample it
per_sample: false
