"""What all figures share."""

import io
import math
import textwrap
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, NullFormatter

# Okabe and Ito's colours, which colour-blind readers can tell apart. Markers repeat the message.
BLUE, SKY, GREEN, ORANGE, RED, PINK = (
    "#0072B2",
    "#56B4E9",
    "#009E73",
    "#E69F00",
    "#D55E00",
    "#CC79A7",
)
GREY = "#777777"
FAINT = "#e5e5e5"  # of grid lines
_COLOURS = (BLUE, RED, GREEN, ORANGE, PINK, SKY, "black")
_MARKERS = "osD^vPX<>"  # their number shares no factor with that of the colours

# Inches, which a two-column article has on both A4 and letter paper. The height leaves a caption.
COLUMN, PAGE, TALLEST = 3.05, 6.25, 6.9
_SQUEEZE = 0.7  # a figure that would have to shrink by more than this stays taller than a page
_KEY, _CHARACTER = 0.4, 0.056  # inches, of a legend's symbol and of its text
DIGIT = 0.062  # inches, at 7 points

RC: Any = {
    "font.size": 9,
    "axes.titlesize": 10,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.formatter.useoffset": False,
    "legend.frameon": False,
    "lines.markersize": 4.5,
    "figure.constrained_layout.use": True,
    "pdf.fonttype": 42,  # publishers refuse Type 3 fonts
}
# For figures that are drawn at the size at which a paper prints them.
PAPER_RC: Any = RC | {
    "font.size": 8,
    "axes.titlesize": 8,
    "figure.titlesize": 9,
    "figure.labelsize": 8,
    "xtick.labelsize": 7,
    "ytick.labelsize": 7,
    "legend.fontsize": 7,
    "lines.markersize": 3.5,
    "text.parse_math": False,
}


@dataclass(frozen=True)
class Plot:
    name: str  # of its files
    caption: str
    png: bytes
    pdf: bytes
    width: int  # on the page, in pixels, so that all figures have text of one size


def rendered(name: str, caption: str, figure: Figure) -> Plot:
    png, pdf = io.BytesIO(), io.BytesIO()
    figure.savefig(png, format="png", dpi=160, metadata={"Software": None})
    figure.set_layout_engine("none")  # the layout takes longer than the drawing, and is done
    figure.savefig(pdf, format="pdf", metadata={"CreationDate": None})
    pixels = round(1000 * figure.get_figwidth() / matplotlib.rcParams["font.size"])
    return Plot(file_name(name), caption, png.getvalue(), pdf.getvalue(), pixels)


def file_name(name: str) -> str:
    return "".join(c if c.isascii() and c.isalnum() else "_" for c in name)


def look(place: int) -> dict[str, Any]:
    """The colour and marker of a model, by its place among the models."""
    return {"color": _COLOURS[place % len(_COLOURS)], "marker": _MARKERS[place % len(_MARKERS)]}


def wrapped(text: str, characters: int = 24) -> str:
    return textwrap.fill(text, characters)


def panel_grid(
    count: int, height: float, across: int, in_a_column: int = 1
) -> tuple[Figure, list[Axes]]:
    """A figure of so many panels, as wide as a column if that holds them all, or else as a page."""
    rows = math.ceil(count / across)
    width = COLUMN if count <= in_a_column else PAGE
    wanted = 0.35 + height * rows
    figure = Figure((width, max(min(TALLEST, wanted), _SQUEEZE * wanted)))
    columns = math.ceil(count / rows)
    return figure, [figure.add_subplot(rows, columns, place + 1) for place in range(count)]


def spans_decades(values: Sequence[float]) -> bool:
    return 0 < 10 * min(values) <= max(values)


def fit_scale(axes: Axes, side: str, values: Sequence[float]) -> None:
    """Make the `x` or `y` axis logarithmic if the values call for that."""
    if spans_decades(values):
        axes.set(**{f"{side}scale": "log"})
        axis = axes.xaxis if side == "x" else axes.yaxis
        axis.set_major_formatter(plain_ticks())
        axis.set_minor_formatter(NullFormatter())


def tick_steps(axes: Axes, steps: Sequence[float], inches: float) -> None:
    """Tick the x axis at the ascending steps, and label those that have room on so many inches."""
    places = axes.xaxis.get_transform().transform(np.array(steps, float))
    places = inches * (places - places[0]) / (places[-1] - places[0])
    labels, free = [], -math.inf
    for step, place in zip(steps, places, strict=True):
        half = DIGIT * (len(f"{step:g}") + 0.5) / 2
        fits = place - half >= free
        labels.append(f"{step:g}" if fits else "")
        free = place + half if fits else free
    axes.set_xticks(steps, labels)
    axes.set_xticks([], minor=True)


def band(axes: Axes, x: np.ndarray, by_split: np.ndarray, **style: Any) -> None:
    """The mean of [points, splits] as a line, and one standard deviation around it."""
    mean, deviation = by_split.mean(axis=1), by_split.std(axis=1)
    axes.plot(x, mean, linewidth=1.2, markersize=2.5, **style)
    axes.fill_between(x, mean - deviation, mean + deviation, color=style["color"], alpha=0.16, lw=0)


def plain_ticks() -> FuncFormatter:
    return FuncFormatter(lambda value, _: f"{value:g}")


def legend_above(figure: Figure) -> None:
    """Of all panels' labels, in as many columns as fit."""
    entries: dict[str, Any] = {}
    for axes in figure.axes:
        handles, labels = axes.get_legend_handles_labels()
        entries |= dict(zip(labels, handles, strict=True))
    labels = [wrapped(label, 40) for label in entries]
    counts = range(len(labels), 1, -1)
    columns = next((n for n in counts if _legend_width(labels, n) < figure.get_figwidth()), 1)
    place: Any = "outside upper center"
    figure.legend(
        entries.values(), labels, loc=place, ncols=columns, columnspacing=1, handletextpad=0.4
    )


def _legend_width(labels: list[str], columns: int) -> float:
    lengths = [max(map(len, label.splitlines())) for label in labels]
    return sum(_KEY + _CHARACTER * column.max() for column in np.array_split(lengths, columns))
