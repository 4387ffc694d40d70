"""scikit-learn estimators: an encoder with a ridge readout."""
