# Penalties per sample, as in node.yaml. They reach lower, for millions of training rows.
penalties: [1.0e-7, 1.0e-6, 1.0e-5, 1.0e-4, 1.0e-3, 1.0e-2, 0.1, 1, 10, 100]
penalty: null  # one number replaces the list, so that a search can sample it
per_sample: true
