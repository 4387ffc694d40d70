"""Models: anything that can be fitted on splits, and then scores their rows."""
