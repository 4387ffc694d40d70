"""The datasets that the arguments of `fetch` and `split` name."""

import re

from stillgraph.data.benchmarks.catalog import DatasetSpec, find_spec
from stillgraph.data.conf_folder import dataset_names, merge, parse_yaml
from stillgraph.errors import StillgraphError
from stillgraph.files import Json


def chosen_specs(words: list[str], **changes: object) -> list[DatasetSpec]:
    """Words such as `dataset.loader=mine.load` change a key of every named dataset."""
    given: Json = {key: value for key, value in changes.items() if value is not None}
    names = []
    for word in words:
        if override := re.fullmatch(r"\+{0,2}dataset\.([\w.]+)=(.*)", word):
            first, *inner = override[1].split(".")
            value = parse_yaml(override[2], word)
            for key in reversed(inner):
                value = {key: value}
            given = merge(given, {first: value})
        else:
            names += word.removeprefix("dataset=").split(",")
    if words and not names:
        raise StillgraphError(f"no dataset is named for {words[0]}; add one, such as dataset=pyg")
    return [find_spec(name, **given) for name in names or dataset_names()]
