"""All that reads what earlier releases stored. Each function gives the present form."""

import inspect
import re
import sys
from collections.abc import Callable
from dataclasses import asdict
from importlib import import_module
from types import ModuleType
from typing import Any

Json = dict[str, Any]

# The loaders that a released model's MLmodel may name. estimators/pyfunc.py is kept for them.
FORMER_LOADERS = (b"stillgraph.estimators.pyfunc",)

# How TfidfVectorizer found the words of a released model's text columns.
RELEASED_WORDS = {"strip_accents": "unicode"}

# The classes that released pickles name and that have moved: former module, name, present place.
_MOVED_CLASSES = {
    "estimators.calibration": {"Calibration": "calibration.fitting.Calibration"},
    "estimators.changes": {"FittedGraph": "drift.changes.FittedGraph"},
    "estimators.guard": {"FittedGraph": "drift.changes.FittedGraph"},
    "estimators.kept": {"KeptGraph": "persistence.stored_graph.StoredGraph"},
    "estimators.logits": {"LogitMap": "calibration.logits.LogitMap"},
    "estimators.profile": {"Profile": "drift.profile.Profile", "Scale": "drift.profile.Scale"},
    "estimators.reasons.training": {"FittedGraphs": "explain.training.FittedGraphs"},
    "models.auto.kernels": {"Points": "encoders.views.kernels.Points"},
    "models.auto.mixture": {"Mixture": "encoders.mixture.Mixture"},
    "models.large.encoder": {"HopMeans": "encoders.hop_means.HopMeans"},
}
# The fields of a `LinkModel`, with their names in a released `LinkPredictor`.
_LINK_FIELDS = {
    **{
        name: f"{name}_" for name in ("directed", "bipartite", "weighted", "encoding", "evaluation")
    },
    "predictor": "_ranker",
    "features": "n_features_in_",
    "request": "_request",
    "stored_graph": "_kept",
    "ids": "_node_ids",
    "declared_sides": "_sides",
}
# The headers of what `predict` wrote before it kept a ledger. Anyone may write `id,prediction`.
_PREDICT_HEADER = re.compile(
    rb'id,prediction(,"?(prediction_|score_|probability_)[^,]*|,(lower|upper)(_[^,]*)?|,set)+'
    rb"|id,output,kind,name,value,effect"
    rb"|id(,h\d+)+"
    rb"|source,target,score,(rank|linked)"
)
_SECOND_CLASS = 1  # up to model/3, it was always the positive one
_SCALARS = ("penalty_", "val_accuracy_", "val_score_", "sensitivity_", "evaluation_")
# The keys that result.json and links.json have gained, each with what its absence meant.
_LATER_RESULT_KEYS: Json = {
    "cpu_seconds": {"search": None, "refits": None},
    "mlflow_tags": {},
    "mixtures": [],
    "smoothing_profile": [],
    "predictions_sha256": None,
}
_LATER_LINK_KEYS: Json = {
    "model": "links",
    "reservoir": "",
    "rows": {},
    "n_rows": 0,
    "threads": None,
    "mlflow_run": None,
    "protocol": "strict",
    "study": None,
}


def stored_json(kind: str, version: int, content: Json) -> Json:
    """The content of a JSON file of this kind. A model's is left to `saved_model`."""
    if kind == "result" and version == 1:  # it knows only the accuracy
        scores = {"scores": content["accuracy"], "baseline_score": content["majority_accuracy"]}
        content |= scores | {"metric": "accuracy", "metrics": named_scores(content["metrics"])}
    if kind == "metrics" and "metric" not in content:
        return named_scores(content) | {"metric": "accuracy"}
    if kind in ("result", "selection"):
        for choice in content.get("choices", ()):
            choice.setdefault("val_score", choice["val_accuracy"])
    if kind == "result":
        dataset = content["config"]["dataset"]
        rows = (dataset.get("counts") or {}).get(f"{dataset.get('task')}s", 0)
        later = {"n_rows": rows, "n_features": _ugcn_features(content)}
        return _LATER_RESULT_KEYS | later | content
    return _LATER_RESULT_KEYS | _LATER_LINK_KEYS | content if kind == "links" else content


def _ugcn_features(result: Json) -> int | None:
    """Results that do not count their features are from when U-GCN always had two poolings."""
    model = result["config"]["model"]
    is_run = model.get("encoder") == "ugcn" and not result.get("study")
    return 2 * model.get("layers", 0) * model.get("units", 0) if is_run else None


def named_scores(metrics: Json) -> Json:
    """Of a file or an MLflow run. The first release named its scores only after the accuracy."""
    parts = [part for part in ("val", "test") if f"{part}_accuracy" in metrics]
    return {f"{part}_score": metrics[f"{part}_accuracy"] for part in parts} | metrics


def predates_databases(dataset: Json) -> bool:
    """Whether a stored config's dataset is from when files with times were read as one graph."""
    return "schema" not in dataset


def link_pairs(table: Any) -> Any:
    """A result's pairs.csv, which once held only one seed, and did not name it."""
    return table if "seed" in table else table.assign(seed=0)


def is_predict_header(line: bytes) -> bool:
    """Whether a released `predict` began a CSV or TSV file so. Spreadsheets end lines in CRLF."""
    header = line.removesuffix(b"\n").replace(b"\t", b",")
    return b"\r" not in header and bool(_PREDICT_HEADER.fullmatch(header))


def link_seeds(ids: list[str] | None, by_row: Any) -> Any:
    """Released models of links made a node's random numbers from its id, if it had one."""
    pandas = import_module("pandas")
    return by_row if ids is None else pandas.util.hash_array(pandas.Index(ids, object).to_numpy())


def saved_model(content: Json, arrays: Json) -> tuple[Json, Json]:
    """A model's folder, after its checksums have been checked."""
    content = {"problem": "classification", "parts": {}, "request": None} | content
    content.setdefault("positive_", _SECOND_CLASS)
    if "graph.codes" in arrays:  # model/1
        arrays["graph.labels"] = arrays.pop("graph.codes")
    if content.get("task") == "link":  # up to model/3 there was one ranker, with no rival
        content = {"predictor": "ranker", "system": "model"} | content
    if "predictor" not in content and "encoder" in content:  # up to model/3
        content |= _predictor_of(content["encoder"]["kind"], content)
    return content, arrays


def fit_flags(evaluation: Json, time_column: str | None) -> Json:
    """The flags for the split of a model that does not list them, from how it was split."""
    split, flags = evaluation.get("split", {}), {"time_column": time_column}
    if "column" in split:
        return flags | {f"{split['by']}_column": split["column"]}
    return flags


def _predictor_of(encoder: str, content: Json) -> Json:
    kind = {"auto": "kernel", "trained": "direct"}.get(encoder, "linear")
    kind = "two_stages" if "stack" in content else kind
    return {"predictor": kind, "per_sample": content["task"] == "node"}


def offer_moved_classes() -> None:
    """Let `pickle` find the moved classes. Only their own names stand in each former module."""
    for former, classes in _MOVED_CLASSES.items():
        module = sys.modules.setdefault(f"stillgraph.{former}", ModuleType(f"stillgraph.{former}"))
        for name, place in classes.items():
            home, _, present = f"stillgraph.{place}".rpartition(".")
            setattr(module, name, getattr(import_module(home), present))


def pickled_reservoir(state: Json, stack: Callable[..., Any], layer: Callable[..., Any]) -> Json:
    if "_gain" in state:  # from before there were layers
        drawn = (state.pop(name) for name in ("input_weights_", "bias_", "_blocks", "_gain"))
        state["_stack"] = stack([layer(state["reservoir"], *drawn)], state.pop("graph_radius_"))
    return state


def pickled_estimator(kind: Any, state: Json, restore: Callable[[Json, Json, Any], Any]) -> Json:
    """Released estimators held the parts of their fitted model themselves.

    `restore` takes the content and arrays of a saved model, and its fitted encoder.
    """
    arguments = inspect.signature(kind).parameters  # one that is new since gets its default
    state = {name: one.default for name, one in arguments.items()} | state
    if "_path" not in state:
        return state
    params = {name: state[name] for name in arguments}
    encoder, path, encoding = state["encoder_"], state["_path"], state.get("encoding_")
    problem = "multilabel" if state.get("_multilabel") else "classification"
    content = {name: state.get(name) for name in _SCALARS} | {
        "task": kind.level,
        "problem": "regression" if "targets_" in state else problem,
        "params": params,
        "classes": state.get("targets_", state.get("classes_")),
        "positive_": _SECOND_CLASS,
        "encoding": encoding and asdict(encoding),
        "parts": dict(state.get("parts_", {})),
        "request": state.get("_request"),
    }
    parts = {"readout": {"weights": path.weights, "intercept": path.intercept}}
    for name, prefix in {"_calibration": "calibration", "_kept": "kept"}.items():
        parts[prefix] = state[name].arrays() if state.get(name) else {}
    if state.get("_stack"):
        content["stack"], parts["stack"] = state["_stack"].stored()
    if state.get("_trained_on"):
        parts["trained_on"] = dict(vars(state["_trained_on"]))
        content["trained_on"] = parts["trained_on"].pop("ids")
    if "_fitted" in state:
        content["graph"] = fitted = dict(vars(state["_fitted"]))
        fitted["labels"] = fitted.pop("codes", fitted.get("labels"))
        parts["profile"] = fitted["profile"].arrays() if fitted.get("profile") else {}
        fitted.pop("profile", None)
    arrays = {f"{prefix}.{name}": own[name] for prefix, own in parts.items() for name in own}
    named = {"Mixture": "auto", "TrainedNetwork": "trained"}.get(type(encoder).__name__, "")
    return params | {"model_": restore(content | _predictor_of(named, content), arrays, encoder)}


def pickled_link_predictor(kind: type, state: Json, link_model: Callable[..., Any]) -> Json:
    """It too held the parts of its fitted model itself."""
    if "_ranker" not in state:
        return state
    params = {name: state[name] for name in inspect.signature(kind).parameters}
    fields = {name: state[former] for name, former in _LINK_FIELDS.items()}
    return params | {"model_": link_model(**fields, settings=params)}
