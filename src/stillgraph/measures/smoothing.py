"""How the richness of node states changes from one layer or iteration to the next."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

import numpy as np
import torch

from stillgraph.checks import check_choice, check_integer
from stillgraph.encoders.base import Encoder
from stillgraph.encoders.network import Network
from stillgraph.errors import StillgraphError
from stillgraph.measures.entropy import renyi_entropy
from stillgraph.measures.matrix import MatrixLike, finite_matrix
from stillgraph.measures.spectrum import uncoupled_features


@dataclass(frozen=True)
class Step:
    name: str
    entropy: float
    uncoupled_features: int


def smoothing_profile(
    model: Encoder | torch.nn.Module | Iterable[MatrixLike],
    *inputs: object,
    layers: Sequence[str] | None = None,
    most_rows: int = 2000,
) -> list[Step]:
    """Rényi's entropy and the uncoupled features of the node states after each step.

    Parameters
    ----------
    model
        A fitted encoder, with the data as the one input. Or a `torch.nn.Module`, with the inputs
        of its `forward`: it runs once, in evaluation mode, and is left as it was. Or any sequence
        of [nodes, units] matrices, with no inputs.
    layers
        For a module, the names of the submodules whose outputs to measure. The default is its
        children, with lists opened. A submodule that is called twice gives two steps.
    most_rows : int
        More nodes than this are sampled, the same ones at each step.

    Returns
    -------
    list of Step
        Each has a `name`, an `entropy` and `uncoupled_features`.

    Examples
    --------
    >>> from torch_geometric.nn import GCN
    >>> from stillgraph import GraphESN, load_dataset, smoothing_profile
    >>> data = load_dataset("digits_knn")
    >>> len(smoothing_profile(GraphESN(64, iterations=5, random_state=0).fit(data), data))
    5
    >>> layers = ["convs.0", "convs.3"]
    >>> steps = smoothing_profile(GCN(64, 32, 4), data.x, data.edge_index, layers=layers)
    >>> [step.name for step in steps]
    ['convs.0', 'convs.3']
    """
    check_integer("most_rows", most_rows)

    def measured(name: str, states: MatrixLike) -> Step:
        matrix = finite_matrix(states)
        if len(matrix) > most_rows:
            matrix = matrix[np.random.default_rng(0).permutation(len(matrix))[:most_rows]]
        return Step(name, renyi_entropy(matrix), uncoupled_features(matrix))

    if isinstance(model, torch.nn.Module):
        return _hooked(model, inputs, layers, measured)
    if isinstance(model, Network) and len(inputs) == 1:
        return [measured(*step) for step in model.steps(*inputs)]
    if isinstance(model, Encoder) or inputs or not isinstance(model, Iterable):
        raise StillgraphError(
            "give a fitted encoder and its data, a torch module and its inputs, or only matrices"
        )
    return [measured(f"step {number}", states) for number, states in enumerate(model, 1)]


def _hooked(
    model: torch.nn.Module,
    inputs: tuple[object, ...],
    layers: Sequence[str] | None,
    measured: Callable[[str, MatrixLike], Step],
) -> list[Step]:
    modules, steps, calls = dict(model.named_modules()), list[Step](), Counter[str]()
    names = _children(model) if layers is None else [layers] if isinstance(layers, str) else layers
    for name in names:
        check_choice("layer", name, [known for known in modules if known])

    def record(name: str, output: object) -> None:
        output = output[0] if isinstance(output, tuple) else output  # as with attention weights
        if isinstance(output, torch.Tensor) and output.ndim >= 2:
            calls[name] += 1
            again = f", call {calls[name]}" * (calls[name] > 1)
            steps.append(measured(name + again, output.flatten(1)))

    modes = {module: module.training for module in modules.values()}
    hooks = [
        modules[name].register_forward_hook(lambda _, __, output, name=name: record(name, output))
        for name in names
    ]
    try:
        with torch.no_grad():
            model.eval()(*inputs)
    finally:
        for hook in hooks:
            hook.remove()
        for module, training in modes.items():
            module.training = training
    if not steps:
        raise StillgraphError("no submodule gave a matrix; name those to measure with `layers`")
    return steps


def _children(module: torch.nn.Module, prefix: str = "") -> list[str]:
    names = []
    for name, child in module.named_children():
        if isinstance(child, torch.nn.ModuleList | torch.nn.ModuleDict | torch.nn.Sequential):
            names += _children(child, f"{prefix}{name}.")
        else:
            names.append(prefix + name)
    return names
