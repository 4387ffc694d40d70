"""scikit-learn estimators: an encoder with a ridge readout, for nodes and for graphs."""
