"""Two datasets that need no download, made from scikit-learn's 1,797 handwritten digits."""

import numpy as np

from stillgraph.data.dataset import Dataset, assemble


def neighbour_graph() -> Dataset:
    """One node an image, with an edge to each of the ten most similar images."""
    from scipy.spatial.distance import cdist  # slow to import

    pixels, labels = _digits()
    distances = cdist(pixels, pixels, "sqeuclidean")
    np.fill_diagonal(distances, np.inf)
    # The distances are whole numbers, so the earlier image wins a tie on every machine.
    ranks = distances * len(pixels) + np.arange(len(pixels))
    nearest = np.sort(ranks, axis=1)[:, :10].astype(int) % len(pixels)
    edges = np.array([np.repeat(np.arange(len(pixels)), 10), nearest.ravel()])
    return assemble(pixels / 16, edges, labels)


def pixel_graphs() -> Dataset:
    """One graph an image: inked pixels, joined where they touch, with their ink and position."""
    from scipy.spatial.distance import cdist

    pixels, labels = _digits()
    grid = np.argwhere(np.ones((8, 8)))
    touching = cdist(grid, grid, "chebyshev") == 1
    inked = pixels > 0
    image, pixel = np.nonzero(inked)
    number = np.cumsum(inked).reshape(inked.shape) - 1
    owner, source, target = np.nonzero(inked[:, :, None] & inked[:, None, :] & touching)
    x = np.column_stack([pixels[image, pixel] / 16, grid[pixel] / 3.5 - 1])
    edges = np.array([number[owner, source], number[owner, target]])
    return assemble(x, edges, labels, np.searchsorted(image, np.arange(len(labels) + 1)))


def _digits() -> tuple[np.ndarray, np.ndarray]:
    from sklearn.datasets import load_digits  # slow to import, and no other dataset needs it

    return load_digits(return_X_y=True)
