"""Link prediction: boosted trees on untrained descriptions of pairs of nodes."""
