"""Answers to requests, for `mlflow models serve` and `mlflow.pyfunc`."""
