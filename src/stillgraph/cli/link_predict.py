"""`stillgraph predict`, for a model of links."""

import argparse

import numpy as np
import pandas as pd

from stillgraph.checks import check_integer
from stillgraph.choices import TOP
from stillgraph.data.own.link_queries import read_pairs, read_sources
from stillgraph.data.own.link_reading import read_links
from stillgraph.data.own.options import Options
from stillgraph.data.own.writing import write_table
from stillgraph.errors import StillgraphError
from stillgraph.persistence.link_model import LinkModel
from stillgraph.serving.link_tables import pair_table, top_table

_FLAGS = ("top", "sources", "pairs")
_OF_OTHER_MODELS = ("graphs", "dataset", "coverage", "embeddings", "explain", "ids")


def refuse_link_flags(given: argparse.Namespace, level: str) -> None:
    for name in _FLAGS:
        if getattr(given, name) is not None:
            raise StillgraphError(
                f"--{name} needs a model from `fit --problem links`, but {given.model} predicts "
                f"for {level}s; leave it out"
            )


def predict_links(given: argparse.Namespace, model: LinkModel) -> None:
    _check_flags(given, model)
    reading = read_links(given.edges, given.nodes, Options(), model.encoding)
    if given.pairs:
        pairs = read_pairs(reading, given.pairs)
        table = pair_table(model, model.scorer(reading.inputs()), reading.ids, *pairs)
        write_table(table, given.out)
        print(f"{len(table):,} scored pairs -> {given.out}")
        _note_closed_pairs(table, model.predictor.repeats)
    else:
        rows = None if given.sources is None else read_sources(reading, given.sources)
        scorer = model.scorer(reading.inputs())
        table = top_table(model, scorer, reading.ids, given.top or TOP, rows)
        write_table(table, given.out)
        print(f"{len(table):,} links for {table['source'].nunique():,} nodes -> {given.out}")


def _check_flags(given: argparse.Namespace, model: LinkModel) -> None:
    if model.encoding is None:
        raise StillgraphError(
            f"{given.model} was fitted on arrays, so it knows no columns; predict in Python, or "
            'fit on what read_graph gives with problem="links"'
        )
    for name in _OF_OTHER_MODELS:
        if getattr(given, name, None) is not None:
            raise StillgraphError(f"{given.model} predicts links; leave out --{name}")
    separate_sides = bool(model.encoding.names)  # whose edges have one direction, whatever is said
    if given.undirected and model.directed and not separate_sides:
        raise StillgraphError("the model reads edges as it was fitted; leave out --undirected")
    if given.pairs and (given.top is not None or given.sources):
        raise StillgraphError("--pairs scores the pairs as they are; leave out --top and --sources")
    if given.top is not None:
        check_integer("--top", given.top)


def _note_closed_pairs(table: pd.DataFrame, repeats: bool) -> None:
    if not repeats and (linked := int(table["linked"].sum())):
        print(f"Note: {linked:,} pair(s) are linked already, so their scores mean little")
    if impossible := int(np.isneginf(table["score"]).sum()):
        print(
            f"Note: {impossible:,} pair(s) score -inf, since they join a node to itself or do not "
            "run from one side to the other"
        )
