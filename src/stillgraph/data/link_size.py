"""The most users and items that recommendations take."""

from stillgraph.data.link_division import RECOMMENDATIONS
from stillgraph.errors import StillgraphError
from stillgraph.graph.links import Links

MOST_USERS, MOST_ITEMS = 2_000_000, 200_000


def check_size(links: Links, kind: str) -> None:
    users, items = len(links.targets(1)), len(links.targets(0))
    if kind == RECOMMENDATIONS and (users > MOST_USERS or items > MOST_ITEMS):
        raise StillgraphError(
            f"the graph has {users:,} users and {items:,} items, and recommendations take at most "
            f"{MOST_USERS:,} and {MOST_ITEMS:,}; leave out those with the fewest interactions"
        )
