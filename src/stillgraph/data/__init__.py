"""The benchmark datasets: sources, checksums, readers and splits."""
