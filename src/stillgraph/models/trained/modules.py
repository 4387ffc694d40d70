"""The torch modules that are trained. Each maps a `Batch` to a row of outputs a node or graph."""

from functools import partial
from inspect import signature

import torch
from torch import Tensor, nn
from torch_geometric.nn import BatchNorm, GATConv, GCNConv, GINConv, SAGEConv
from torch_geometric.utils import scatter

from stillgraph import user_code
from stillgraph.addresses import revealed
from stillgraph.errors import StillgraphError
from stillgraph.files import Json
from stillgraph.models.custom import blamed_on
from stillgraph.models.trained.batches import Batch
from stillgraph.models.trained.settings import OwnModule, Stacked


class Stack(nn.Module):
    """A linear map, then blocks of h <- dropout(relu(norm(layer(h) + W h))), then a linear head.

    W h is the residual connection. For graphs the head reads every block's pooled nodes, as in GIN.

    References
    ----------
    Luo, Shi and Wu, "Classic GNNs are Strong Baselines", 2024.
    Xu, Hu, Leskovec and Jegelka, "How Powerful are Graph Neural Networks?", 2019.
    """

    def __init__(self, kind: str, settings: Stacked, features: int, outputs: int, level: str):
        super().__init__()
        self.settings, units = settings, settings.units
        self.input = nn.Parameter(nn.init.xavier_uniform_(torch.empty(features, units)))
        self.blocks = nn.ModuleList(_Block(kind, settings) for _ in range(settings.layers))
        self.head = nn.Linear(units * (1 if level == "node" else settings.layers + 1), outputs)

    def forward(self, batch: Batch) -> Tensor:
        states = batch.times(self.input, partial(self._dropout, share=self.settings.input_dropout))
        if batch.sizes is None:
            for block in self.blocks:
                states = self._dropout(block(states, batch), self.settings.dropout)
            return self.head(states)
        pooled = [_pooled(states, batch, self.settings.pooling)]
        for block in self.blocks:
            states = block(states, batch)
            pooled.append(_pooled(states, batch, self.settings.pooling))
        # Sums grow with the graphs, and would start the head far from any sensible output.
        return self.head(self._dropout(torch.cat(pooled, dim=1).asinh(), self.settings.dropout))

    def _dropout(self, states: Tensor, share: float) -> Tensor:
        if not share or not self.training:
            return states
        # On a CPU, this takes half the time of torch's dropout.
        return states * torch.rand_like(states).ge_(share).div_(1 - share)


class _Block(nn.Module):
    def __init__(self, kind: str, settings: Stacked) -> None:
        super().__init__()
        self.kind, units = kind, settings.units
        self.layer = _layer(kind, units, settings.heads)
        self.residual = nn.Linear(units, units) if settings.residual else None
        self.norm: nn.Module = nn.Identity()
        if settings.norm == "layer":
            self.norm = nn.LayerNorm(units)
        elif settings.norm == "batch":
            self.norm = BatchNorm(units, allow_single_element=True)

    def forward(self, states: Tensor, batch: Batch) -> Tensor:
        if self.kind == "mlp":
            out = self.layer(states)
        elif self.kind == "gat":
            weights = batch.edge_weight[:, None] if batch.weighted else None
            out = self.layer(states, batch.edge_index, weights)
        else:
            out = self.layer(states, batch)
        return self.norm(out if self.residual is None else out + self.residual(states)).relu()


def _propagate(_: nn.Module, batch: Batch, x: Tensor | tuple[Tensor, ...], **__: object) -> Tensor:
    """PyG's message passing as one sparse product, with no message for each edge."""
    return batch.gathered(x[0] if isinstance(x, tuple) else x)


class _GCN(GCNConv):
    propagate = _propagate


class _SAGE(SAGEConv):
    propagate = _propagate


class _GIN(GINConv):
    propagate = _propagate


def _layer(kind: str, units: int, heads: int) -> nn.Module:
    """`Batch.of` has normalised the edges for GCN and GraphSAGE, once and not in every pass."""
    if kind == "gcn":
        return _GCN(units, units, normalize=False)
    if kind == "sage":
        return _SAGE(units, units)
    if kind == "gat":
        return GATConv(units, units // heads, heads, edge_dim=1)
    if kind == "gin":
        inner = nn.Sequential(nn.Linear(units, units), nn.ReLU(), nn.Linear(units, units))
        return _GIN(inner, train_eps=True)
    return nn.Linear(units, units)


class Wrapped(nn.Module):
    """The user's module, called as PyG's models are. If it gives a row for each node of many
    graphs, the rows are pooled."""

    def __init__(self, settings: OwnModule, arguments: Json, features: int, outputs: int) -> None:
        super().__init__()
        self.settings, self.outputs = settings, outputs
        make = user_code.find(settings.module, "model.module")
        with blamed_on(settings.module):
            self.inner = make(in_channels=features, out_channels=outputs, **revealed(arguments))
        if not isinstance(self.inner, nn.Module) or next(self.inner.parameters(), None) is None:
            raise StillgraphError(
                f"{settings.module} is no torch.nn.Module with parameters to train; for an "
                "untrained encoder, use model=custom model.encoder=..."
            )
        self._takes = set(signature(self.inner.forward).parameters)

    def forward(self, batch: Batch) -> Tensor:
        more = {}
        if batch.weighted:
            if "edge_weight" not in self._takes:
                raise StillgraphError(
                    f"the edges have weights; let the forward of {self.settings.module} take "
                    "edge_weight, or read the data without them"
                )
            more["edge_weight"] = batch.edge_weight
        if batch.sizes is not None and "batch" in self._takes:
            more["batch"] = batch.owners
        with blamed_on(self.settings.module):
            out = self.inner(batch.x, batch.edge_index, **more)
        shape = list(out.shape) if isinstance(out, Tensor) else type(out).__name__
        if shape == [batch.rows, self.outputs]:
            return out
        if shape == [len(batch.x), self.outputs]:
            return _pooled(out, batch, self.settings.pooling)
        raise StillgraphError(
            f"{self.settings.module} gave {shape}; its forward must give a tensor of shape "
            f"[{batch.rows}, {self.outputs}], with out_channels columns"
        )


def _pooled(states: Tensor, batch: Batch, pooling: str) -> Tensor:
    return scatter(states, batch.owners, dim=0, dim_size=batch.rows, reduce=pooling)
