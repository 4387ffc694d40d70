"""Hydra: configs, sweepers, launchers, and the jobs that they run."""
