"""Short names that tell results apart, and stay the same from one dataset to the next."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from functools import partial
from typing import TypeVar

from stillgraph.report.formats import counted
from stillgraph.report.published import title
from stillgraph.report.results import Result, is_import_path

Item = TypeVar("Item")
Key = TypeVar("Key", bound=Hashable)
Traits = dict[str, str]  # by a setting's key, the words that would name its value


def grouped(items: Iterable[Item], key: Callable[[Item], Key]) -> dict[Key, list[Item]]:
    groups = defaultdict(list)
    for item in items:
        groups[key(item)].append(item)
    return dict(groups)


def listed(names: Iterable[str]) -> str:
    """A name with a comma of its own is put in quotation marks."""
    return ", ".join(f'"{name}"' if "," in name.partition("(")[0] else name for name in names)


def pairing_key(result: Result) -> tuple[str, str, str, int, int]:
    """Results can be paired, split by split, exactly if this is equal."""
    metric, splits = result.metric.name, len(result.test)
    return result.subject, result.data_fingerprint, metric, splits, result.positive


def dataset_title(result: Result) -> str:
    own = result.names.get(result.subject) or result.dataset_config.get("title")
    return str(own or title(result.subject))


def model_names(results: Sequence[Result]) -> dict[Result, str]:
    """Each model's name, with the fewest settings that set it apart on its dataset."""
    names = {}
    for variant, same in grouped(results, lambda result: result.display(result.variant)).items():
        poolings = {result.part("pooling") for result in same}
        designs = grouped(same, partial(_design, poolings_differ=len(poolings) > 1))
        for design, members in designs.items():
            traits = {member: _model_traits(member) for member in members}
            for member, words in _telling_apart(traits, pairing_key).items():
                shown = len(designs) > 1 or member.has_plugin
                names[member] = _named(variant, [design] * shown + words)
    places = {result: (pairing_key(result), name) for result, name in names.items()}
    for twins in grouped(names, places.__getitem__).values():
        if len(twins) > 1:  # a model's own name may equal one that was made above
            names |= {twin: f"{names[twin]} #{number}" for number, twin in enumerate(twins, 1)}
    return names


def dataset_names(examples: Sequence[Result]) -> dict[Result, str]:
    """Given one result of each group that can be paired, a title for that group."""
    names: dict[Result, str] = {}
    for name, same in grouped(examples, dataset_title).items():
        traits = {example: _dataset_traits(example) for example in same}
        names |= {
            r: _named(name, words) for r, words in _telling_apart(traits, dataset_title).items()
        }
    return names


def _named(name: str, words: list[str]) -> str:
    return f"{name} ({', '.join(filter(None, words))})" if any(words) else name


def _design(result: Result, poolings_differ: bool) -> str:
    """Its reservoir, and its pooling if that is the user's or sets it apart."""
    searched = "(" in str(result.settings.get("reservoir", ""))
    parts = ["reservoir searched" if searched else result.reservoir]
    if is_import_path(pooling := result.part("pooling")) or poolings_differ:
        parts.append(pooling)
    return ", ".join(result.display(part) for part in parts if part)


def _model_traits(result: Result) -> Traits:
    settings = {key: f"{key} {value}" for key, value in result.settings.items()}
    return {
        "search.budget": f"{result.budget} budget" if result.budget else "no search",
        "search.protocol": result.protocol,
        **{key: words for key, words in settings.items() if key != "reservoir"},
        "search.trials": counted(result.trials, "trial"),
        "run.seeds": counted(result.seeds, "seed"),
        "run.seed": f"seed {result.seed}",
    }


def _dataset_traits(result: Result) -> Traits:
    config = result.dataset_config
    return {
        "name": result.subject,
        "metric": result.metric.title,
        "positive": f"class {result.positive} positive",
        "splits": f"{config.get('splits')} splits",
        "n_splits": counted(len(result.test), "split"),
        "split_seed": f"split seed {config.get('split_seed')}",
        "fingerprint": f"data {result.data_fingerprint[:8]}",
    }


def _telling_apart(
    traits: Mapping[Result, Traits], scope: Callable[[Result], Hashable]
) -> dict[Result, list[str]]:
    """Divide the results by the first trait that differs within a scope, until none does.

    Results that then still share a scope get their folders.
    """
    scopes = grouped(traits, scope).values()
    keys = dict.fromkeys(key for own in traits.values() for key in own)
    # A key that only some files have may come from a later release, so it is tried late.
    for key in sorted(keys, key=lambda key: any(key not in own for own in traits.values())):
        words = {result: own.get(key, "") for result, own in traits.items()}
        if any(len({words[result] for result in same}) > 1 for same in scopes):
            return {
                result: [word, *more]
                for word, same in grouped(traits, words.__getitem__).items()
                for result, more in _telling_apart({r: traits[r] for r in same}, scope).items()
            }
    return {result: [result.folder] * (len(same) > 1) for same in scopes for result in same}
