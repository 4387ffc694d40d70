"""The choices and defaults that a command's help shows. It is printed without importing NumPy."""

PROBLEMS = ("classification", "regression", "multilabel", "links", "forecast")
MODELS = ("auto", "gesn", "ugcn", "dyngesn")  # of `fit`; the first is the default
BUDGET = 60.0  # seconds, of `fit`
UNLISTED = ("refuse", "keep", "drop")  # what to do with nodes that only the edges name
SPLITS = ("default", "published", "stratified", "random")  # of a benchmark
TOP = 10  # links that are recommended for each node
PORT = 5000  # of `stillgraph ui`
