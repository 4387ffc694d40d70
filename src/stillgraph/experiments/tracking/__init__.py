"""MLflow: the store, the records of runs, and the outbox that delivers them."""
