"""What the JSON files of a result hold. Their fields are in the order of the files' keys.

`compare` starts quickly because this imports no model, and so no torch.
"""

from dataclasses import dataclass, field
from pathlib import Path

from stillgraph.files import Json, load_record, parsed, read_json, write_json

RESULT, METRICS, PREDICTIONS = "result.json", "metrics.json", "predictions.csv"

Scores = dict[str, list[list[float]]]  # by part, as [splits][seeds]


@dataclass(frozen=True)
class Study:
    # Unique, even among studies of one name in different databases. selection.json leaves it out.
    id: str = field(default="", kw_only=True)
    name: str
    space: dict[str, str]  # each searched key and its range
    n_trials: int
    confirm: dict[str, int] | None  # how many of the best trials ran again, and how wide


@dataclass(frozen=True)
class StoredCandidate:
    encoder: str
    params: Json
    penalties: tuple[float, ...]
    per_sample: bool


@dataclass(frozen=True)
class StoredChoice:
    trial: int
    candidate: StoredCandidate
    val_accuracy: float | None
    val_score: float


@dataclass(frozen=True)
class CpuSeconds:
    """None stands for a time that is not known."""

    search: float | None
    refits: float | None


@dataclass(frozen=True)
class Step:
    """The richness of the node states after one layer or iteration."""

    name: str
    entropy: float
    uncoupled_features: int


@dataclass(frozen=True)
class MeasuredTrial:
    trial: int
    val_score: float  # the mean over all splits
    measures: dict[str, float]


@dataclass(frozen=True, kw_only=True)
class Header:
    """What was run. Both result.json and links.json open with it."""

    dataset: str
    model: str
    reservoir: str
    config: Json
    data_fingerprint: str
    code_fingerprint: str
    versions: dict[str, str]
    rows: dict[str, list[int]]  # by part, for each split
    n_rows: int  # 0 if it is not known
    cpu_seconds: CpuSeconds
    threads: int | None
    git: dict[str, str]
    mlflow_run: str | None  # None if MLflow was away
    mlflow_tags: dict[str, str]
    protocol: str
    study: Study | None
    command: str
    choices: list[StoredChoice] | None = None  # of a study, one for each split
    measured_trials: list[MeasuredTrial] | None = None  # of a study
    symmetric: bool | None = None  # whether each edge has its reverse, if the model has a direction
    swept: list[str] | None = None  # the keys that its multirun varied

    @property
    def chosen(self) -> list[StoredCandidate]:
        """Each split's model, or none if there was no study."""
        return [choice.candidate for choice in self.choices or () if self.study]


@dataclass(frozen=True, kw_only=True)
class StoredResult(Header):
    seeds: list[int]
    metric: str
    metrics: dict[str, float]
    baseline_score: float
    seconds: dict[str, float]
    scores: Scores
    penalties: list[list[float]]
    unpenalised: Scores  # empty if penalty 0 was not tried
    measures: dict[str, list[int | float | None]]  # for each split; a count stays whole
    mixtures: list[Json]  # for each split, the settings that `auto` chose
    smoothing_profile: list[Step]
    predictions_sha256: list[list[str]] | None
    positive: int | None = None  # of two classes, the number of the one that the metric seeks
    majority_accuracy: float | None = None  # these two are for classes
    accuracy: Scores | None = None
    n_features: int | None = None  # that the first split's readout reads, if all splits share them
    eigenvalues: dict[str, list[tuple[float, float]]] | None = None  # by design, of the user's own

    @property
    def sought(self) -> int:
        """A result that names no positive class took the second."""
        return 1 if self.positive is None else self.positive


@dataclass(frozen=True, kw_only=True)
class LinkResult(Header):
    metric: str
    splits: list[dict[str, dict[str, dict[str, float]]]]  # each by part, system and metric


@dataclass(frozen=True)
class Summary:
    """metrics.json, whose keys are flat so that DVC shows them."""

    numbers: dict[str, float]
    metric: str

    @property
    def flat(self) -> dict[str, float | str]:
        return {**self.numbers, "metric": self.metric}


def load_result(folder: Path, remedy: str) -> StoredResult:
    return load_record(folder / RESULT, "result", StoredResult, remedy)


def save_summary(folder: Path, summary: Summary) -> None:
    write_json(folder / METRICS, "metrics", summary.flat)


def load_summary(folder: Path, remedy: str) -> Summary:
    stored = read_json(folder / METRICS, "metrics", remedy)
    metric = stored.pop("metric")
    return parsed(Summary, {"numbers": stored, "metric": metric}, folder / METRICS, remedy)
