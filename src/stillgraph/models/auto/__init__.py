"""`auto`: kernel ridge regression on a weighted sum of kernels between untrained views."""
