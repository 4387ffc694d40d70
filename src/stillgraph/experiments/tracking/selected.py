"""What a study's MLflow run says of the models that won."""

from collections import Counter

from stillgraph.evaluation.trial_records import Choice
from stillgraph.files import Json


def selected_config(config: Json, choices: list[Choice]) -> Json:
    """The config with the values that most splits chose, and under `selected`, each split's own."""
    encoders = [repr(sorted(choice.candidate.params.items())) for choice in choices]
    commonest = Counter(encoders).most_common(1)[0][0]
    usual = [c.candidate for c, one in zip(choices, encoders, strict=True) if one == commonest]
    penalty = Counter(candidate.penalties[0] for candidate in usual).most_common(1)[0][0]
    return config | {
        "model": config["model"] | usual[0].params,
        "readout": config["readout"] | {"penalty": penalty},
        "selected": [
            {
                "split": split,
                "trial": choice.trial,
                "model": dict(choice.candidate.params),
                "penalty": choice.candidate.penalties[0],
            }
            for split, choice in enumerate(choices)
        ],
    }


def selected_tags(config: Json, searched: list[str], has_readout: bool) -> dict[str, str]:
    """From a `selected_config`. A resumed study may change these, and parameters cannot change."""
    keys = dict.fromkeys([*searched, "model.units", *["readout.penalty"] * has_readout])
    tags = {"selected.trials": " ".join(str(one["trial"]) for one in config["selected"])}
    for key in keys:
        group, name = key.split(".")[:2]
        if name in config[group]:
            tags[f"selected.{group}.{name}"] = str(config[group][name])
    return {key: value[:5000] for key, value in tags.items()}
