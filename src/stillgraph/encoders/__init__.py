"""Encoders turn graphs into features with fixed random weights."""

from stillgraph.encoders.base import Encoder
from stillgraph.encoders.esn import GraphESN
from stillgraph.encoders.gcn import RandomGCN

# The names that `model.encoder` takes in a config.
ENCODERS: dict[str, type[Encoder]] = {"gesn": GraphESN, "ugcn": RandomGCN}
