"""Future links, from the leaky states of a stream of interactions."""
