"""The benchmark datasets: their catalogue, downloads and readers."""
