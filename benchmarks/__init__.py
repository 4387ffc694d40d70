"""Speed and memory of stillgraph beside its peers. `make bench` runs them all."""
