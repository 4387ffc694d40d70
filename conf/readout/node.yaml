# The node paper's penalties. They are per sample: alpha = training rows x penalty.
penalties: [1.0e-5, 1.0e-4, 1.0e-3, 1.0e-2, 0.1, 1, 10, 100]
penalty: null  # one number replaces the list, so that a search can sample it
per_sample: true
