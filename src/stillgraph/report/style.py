"""What all figures share."""

import io
from dataclasses import dataclass
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter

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
DESIGN_STYLES: dict[str, dict[str, Any]] = {
    design: {"color": colour, "marker": marker}
    for design, colour, marker in [
        ("uniform", BLUE, "o"),
        ("normal", SKY, "s"),
        ("orthogonal", GREEN, "D"),
        ("symmetric", ORANGE, "^"),
        ("antisymmetric", RED, "v"),
        ("ring", PINK, "P"),
        ("baseline", GREY, "X"),
        ("block", "black", "*"),
    ]
}
RC: Any = {
    "font.size": 9,
    "axes.titlesize": 10,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "legend.frameon": False,
    "lines.markersize": 4.5,
    "figure.constrained_layout.use": True,
    "pdf.fonttype": 42,  # publishers refuse Type 3 fonts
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
    safe = "".join(c if c.isascii() and c.isalnum() else "_" for c in name)
    return Plot(safe, caption, png.getvalue(), pdf.getvalue(), round(106 * figure.get_figwidth()))


def band(axes: Axes, x: np.ndarray, by_split: np.ndarray, **style: Any) -> None:
    """The mean of [points, splits] as a line, and one standard deviation around it."""
    mean, deviation = by_split.mean(axis=1), by_split.std(axis=1)
    axes.plot(x, mean, linewidth=1.2, markersize=2.5, **style)
    axes.fill_between(x, mean - deviation, mean + deviation, color=style["color"], alpha=0.16, lw=0)


def plain_ticks() -> FuncFormatter:
    return FuncFormatter(lambda value, _: f"{value:g}")


def legend_above(figure: Figure, columns: int) -> None:
    entries: dict[str, Any] = {}
    for axes in figure.axes:
        handles, labels = axes.get_legend_handles_labels()
        entries |= dict(zip(labels, handles, strict=True))
    place: Any = "outside upper center"
    figure.legend(entries.values(), entries.keys(), loc=place, ncols=columns)
