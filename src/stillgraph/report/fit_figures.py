"""The figures of a fitted model's page. Each is drawn from `evaluation.json` alone."""

import io
import warnings
from collections.abc import Callable, Iterator
from dataclasses import dataclass

import matplotlib.style
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from stillgraph.files import Json
from stillgraph.report import style
from stillgraph.report.formats import printable

_COLOURS = (style.BLUE, style.ORANGE, style.GREEN, style.RED, style.PINK, style.SKY)
_DASHES = ("-", "--", "-.", ":")
# Text stays text, so the browser's fonts show any script, and a $ in a name starts no formula.
_RC = {"svg.fonttype": "none", "svg.hashsalt": "stillgraph", "text.parse_math": False}
_LONGEST_NAME = 24


@dataclass(frozen=True)
class Drawing:
    svg: bytes
    caption: str


def precision_recall(found: Json) -> Iterator[Drawing]:
    def draw(axes: Axes) -> None:
        lines = []
        for number, curve in enumerate(curves.values()):
            look: Json = {"color": _COLOURS[number], "linestyle": _DASHES[number % len(_DASHES)]}
            recall, precision = [*curve["recall"], 0], [*curve["precision"], curve["precision"][-1]]
            lines += axes.step(recall, precision, where="post", **look)
        if len(curves) == 1:
            lines.append(axes.axhline(curve["share"], color=style.GREY, linestyle=":"))
        labels = [*map(_short, curves), "guessing"][: len(lines)]
        axes.figure.legend(lines, labels, loc="outside upper center", ncols=2)
        axes.set(xlabel="recall", ylabel="precision", xlim=(0, 1.02), ylim=(0, 1.02))

    if curves := found.get("precision_recall", {}):
        some = 1 < len(curves) < len(found["names"])
        yield drawn(
            draw,
            "Precision against recall, as rows are flagged in the order of their scores. Higher is "
            "better." + some * f" These are the commonest {len(curves)}.",
        )


def calibration(found: Json) -> Iterator[Drawing]:
    def draw(axes: Axes) -> None:
        axes.plot([0, 1], [0, 1], color=style.GREY, linestyle=":")
        sizes = 12 + 150 * np.array(curve["count"]) / max(curve["count"])
        axes.plot(curve["probability"], curve["observed"], color=style.BLUE, linewidth=1)
        axes.scatter(curve["probability"], curve["observed"], sizes, style.BLUE, clip_on=False)
        axes.set(xlabel="predicted probability", ylabel="observed share", xlim=(0, 1), ylim=(0, 1))

    if curve := found.get("calibration", {}):
        event = "each label"
        if found["problem"] == "classification":
            positive = found["positive"]
            event = "the most probable class" if positive is None else f"the class {positive!r}"
        yield drawn(
            draw,
            f"The probability of {event}, against how often it was true. Calibrated probabilities "
            "lie on the diagonal. Larger dots hold more rows, and small ones are noisy.",
        )


def residuals(found: Json) -> Iterator[Drawing]:
    widths = found["coverage"].get("width") if "residuals" in found else None
    for number, (name, points) in enumerate(found.get("residuals", {}).items()):

        def draw(axes: Axes, name: str = name, points: Json = points, number: int = number) -> None:
            if widths:
                half = widths[number] / 2
                axes.axhspan(-half, half, color=style.SKY, alpha=0.2, linewidth=0)
            axes.axhline(0, color=style.GREY, linestyle=":")
            # Cells in place of points, from which each row's label could be read off.
            cells: Json = {
                "gridsize": 20,
                "mincnt": 1,
                "vmin": -1,
                "cmap": "Blues",
                "linewidths": 0,
            }
            axes.hexbin(points["predicted"], points["residual"], **cells)
            axes.set(xlabel=f"predicted {_short(name)}", ylabel="true minus predicted")

        band = f" The band is the {100 * found['coverage']['wanted']:.0f} % interval." * bool(
            widths
        )
        yield drawn(
            draw,
            f"The errors of {len(points['residual']):,} test rows for {name!r}. Darker cells hold "
            f"more. A bend or a funnel shows where the model is biased or less sure.{band}",
        )


def _short(name: str) -> str:
    name = printable(name)
    return name if len(name) <= _LONGEST_NAME else f"{name[: _LONGEST_NAME - 1]}…"


def drawn(
    draw: Callable[[Axes], None], caption: str, inches: tuple[float, float] = (4.4, 3.4)
) -> Drawing:
    svg = io.BytesIO()
    with matplotlib.style.context(["default", style.RC, _RC]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from font")
        figure = Figure(inches)
        draw(figure.subplots())
        figure.savefig(svg, format="svg", metadata={"Date": None, "Creator": None})
    return Drawing(svg.getvalue(), caption)
