"""Each module here lists its metrics in `METRICS`, and needs no other registration."""
