"""Drawing weights, and naming the arrays that hold them."""

import numpy as np

from stillgraph.errors import StillgraphError

Arrays = dict[str, np.ndarray]


def derived_seed(*keys: int) -> int:
    return int(np.random.SeedSequence(keys).generate_state(1)[0])


def prefixed(prefix: str, arrays: Arrays) -> Arrays:
    return {f"{prefix}.{name}": array for name, array in arrays.items()}


def joined(prefix: str, parts: list[Arrays]) -> Arrays:
    return {f"{prefix}.{i}.{k}": v for i, part in enumerate(parts) for k, v in part.items()}


def under(prefix: str, arrays: Arrays) -> Arrays:
    start = f"{prefix}."
    return {k.removeprefix(start): v for k, v in arrays.items() if k.startswith(start)}


def uniform(shape: tuple[int, ...], bound: float, rng: np.random.Generator) -> np.ndarray:
    """Draw float32 from U(-bound, bound), row by row, so that fewer rows are a prefix of more."""
    values = rng.random(shape, np.float32)
    values -= np.float32(0.5)
    values *= np.float32(2 * bound)
    return values


def check_finite(states: np.ndarray, remedy: str) -> None:
    if not np.isfinite([states.min(), states.max()]).all():
        raise StillgraphError(f"the states overflowed float32; {remedy}")
