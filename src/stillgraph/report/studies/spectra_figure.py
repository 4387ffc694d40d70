"""The node paper's Fig. 1: the eigenvalues of each reservoir design."""

from collections.abc import Iterator, Sequence

from matplotlib.patches import Circle

from stillgraph.measures.eigenvalues import UNITS, design_eigenvalues
from stillgraph.report import style
from stillgraph.report.results import Result, is_import_path
from stillgraph.report.studies.lineup import design_order


def spectra_figures(results: Sequence[Result]) -> Iterator[style.Plot]:
    """A user's design is drawn from what its result recorded, so a report runs no one's code."""
    spectra = {}
    for result in sorted(results, key=design_order):
        for design in filter(None, result.reservoir.split("+")):
            title = result.display(design)
            if design in result.eigenvalues:
                spectra[title] = result.eigenvalues[design]
            elif title not in spectra and design != "none" and not is_import_path(design):
                spectra[title] = design_eigenvalues(design)
    if not spectra:
        return
    figure, panels = style.panel_grid(len(spectra), 1.5, across=4, in_a_column=2)
    for axes, (title, values) in zip(panels, spectra.items(), strict=True):
        axes.add_patch(Circle((0, 0), 1, fill=False, color="#cccccc", lw=0.8, zorder=0))
        real, imaginary = zip(*values, strict=True)
        axes.scatter(real, imaginary, s=3, lw=0, color=style.BLUE)
        axes.set(title=style.wrapped(title, 18), xlim=(-1.1, 1.1), ylim=(-1.1, 1.1), aspect="equal")
        axes.set(xticks=[-1, 0, 1], yticks=[-1, 0, 1])
    figure.supxlabel("real part")
    figure.supylabel("imaginary part")
    caption = (
        f"Each design's eigenvalues at {UNITS} units and radius 1, as in the node paper's Fig. 1."
    )
    yield style.rendered("spectra", caption, figure)
