"""The figures of a backtest. Each is drawn from `evaluation.json` alone."""

from collections.abc import Iterator
from functools import partial

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from stillgraph.files import Json
from stillgraph.report import style
from stillgraph.report.fit_figures import Drawing, drawn
from stillgraph.report.formats import counted, printable
from stillgraph.tasks.forecast import FORECAST
from stillgraph.tasks.metric import find_metric

SYSTEMS = {
    "model": "model",
    "last_value": "last value",
    "seasonal": "seasonal value",
    "autoregression": "linear autoregression",
}
_LOOKS = ((style.BLUE, "-"), (style.GREY, ":"), (style.ORANGE, "--"), (style.GREEN, "-."))
_RANKS = {1: ["The node"], 2: ["The easier node", "The harder node"]}
_RANKS[3] = ["The easiest node", "A typical node", "The hardest node"]
_WIDE = (8.8, 2.4)  # inches


def examples(found: Json) -> Iterator[Drawing]:
    def draw(own: Json, axes: Axes) -> None:
        steps = np.array(own["steps"]) - own["steps"][0]
        for name, label, colour in (
            ("truth", "actual", "black"),
            ("model", "forecast", style.BLUE),
        ):
            values = np.full(steps[-1] + 1, np.nan)  # a gap breaks the line
            values[steps] = own[name]
            axes.plot(values, ".-", color=colour, label=label, linewidth=1, markersize=2)
        marked = np.unique(np.linspace(0, len(steps) - 1, 4).round().astype(int))
        axes.set_xticks(steps[marked], [str(own["times"][place]) for place in marked])
        axes.set_ylabel(printable(found["names"][0]))
        style.legend_above(axes.figure)  # type: ignore[arg-type]

    for rank, own in zip(_RANKS.get(len(found["examples"]), []), found["examples"], strict=True):
        earlier = counted(found["horizon"], "step")
        caption = f"{rank}, {own['id']!r}. Each value was forecast {earlier} earlier."
        yield drawn(partial(draw, own), caption, _WIDE)


def by_step(found: Json) -> Iterator[Drawing]:
    def draw(axes: Axes) -> None:
        steps = [own["step"] for own in found["by_step"]]
        for (system, title), (colour, dashes) in zip(SYSTEMS.items(), _LOOKS, strict=True):
            scores = np.array([own[system][metric.name] for own in found["by_step"]], float)
            axes.plot(steps, scores, color=colour, linestyle=dashes, label=title)
        axes.set(xlabel="steps ahead", ylabel=metric.title, ylim=(0, None))
        axes.xaxis.set_major_locator(MaxNLocator(integer=True))
        style.legend_above(axes.figure)  # type: ignore[arg-type]

    metric = find_metric(found["metric"], FORECAST)
    if found["horizon"] > 1:
        yield drawn(draw, "The error at each step ahead. Lower is better.", _WIDE)
