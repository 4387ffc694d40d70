"""Encoders turn graphs into features with fixed random weights."""

from stillgraph.encoders.base import Encoder
from stillgraph.encoders.esn import GraphESN
from stillgraph.encoders.gcn import RandomGCN
from stillgraph.encoders.gcn_rw import GCNRW
from stillgraph.encoders.hop_means import HopMeans
from stillgraph.encoders.mixture import Mixture
from stillgraph.encoders.multiresolution import MultiResolutionReservoir
from stillgraph.encoders.network import Network
from stillgraph.encoders.pooled_esn import PooledESN

__all__ = ["NETWORKS", "Encoder", "HopMeans", "Mixture", "Network"]

# By the names that `model.encoder` takes in a config.
NETWORKS: dict[str, type[Network]] = {
    "gesn": GraphESN,
    "gcn_rw": GCNRW,
    "ugcn": RandomGCN,
    "pooled_gesn": PooledESN,
    "mrgnn": MultiResolutionReservoir,
}
