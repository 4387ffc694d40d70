"""Each design's test score, beside the node paper's where it has one."""

from matplotlib.axes import Axes

from stillgraph.report import style
from stillgraph.report.labels import score_label
from stillgraph.report.published import table_1
from stillgraph.report.results import Result
from stillgraph.report.studies.lineup import Lineup


def scores_figure(lineup: Lineup) -> style.Plot:
    labels, beside = lineup.labels, any(map(table_1, lineup.results))
    figure, panels = style.panel_grid(len(lineup.datasets), 0.65 + 0.15 * len(labels), across=3)
    for axes, (title, designs) in zip(panels, lineup.datasets.items(), strict=True):
        for label, result in designs.items():
            _scores(axes, labels.index(label), result, 0.17 * beside)
            axes.set_xlabel(f"test {score_label(result)}")
        first = axes.get_subplotspec().is_first_col()  # type: ignore[union-attr]
        axes.set_yticks(range(len(labels)), [style.wrapped(label) * first for label in labels])
        axes.set(title=style.wrapped(title), ylim=(len(labels) - 0.4, -0.6))
        axes.grid(axis="x", color=style.FAINT)
    caption = "Each design's test score. Bars are one standard deviation over splits."
    if beside:
        style.legend_above(figure)
        caption += " The paper's scores are those of its Table 1."
    return style.rendered(f"{lineup.level}_accuracy", caption, figure)


def _scores(axes: Axes, row: int, result: Result, shift: float) -> None:
    mean, deviation = result.test.mean(), result.test.std()
    axes.errorbar(mean, row - shift, xerr=deviation, fmt="o", c=style.BLUE, lw=1, label="ours")
    if paper := table_1(result):
        mean, deviation = paper
        axes.errorbar(
            mean, row + shift, xerr=deviation, fmt="s", c=style.RED, mfc="w", lw=1, label="paper"
        )
