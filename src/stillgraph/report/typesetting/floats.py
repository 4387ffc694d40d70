"""A table as booktabs floats."""

from stillgraph.report.typesetting.escaping import escaped
from stillgraph.report.typesetting.layout import GAP, Cell, Grid, Row, fits_a_column, fitted

_PACKAGES = r"% needs \usepackage{booktabs}; with graphicx, it also shrinks to fit a narrower page"
_SHRINK = [
    r"\providecommand{\resizebox}[3]{#3}",
    r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%",
]
_MOST_WAITING = 5  # floats of one table; LaTeX stops if about 50 wait for their pages


def floats(grid: Grid, transposable: bool, name: str, caption: str, note: str) -> str:
    """The first float has the label tab:NAME, and any further ones tab:NAME-2 and so on."""
    first, *others = fitted(grid, transposable, note)
    lines = [_PACKAGES, *_float(first, name, caption, note)]
    for number, part in enumerate(others, 2):
        lines += _float(part, f"{name}-{number}", f"{caption} (continued)", "")
        if number % _MOST_WAITING == 0:
            lines.append(r"\clearpage")
    return "\n".join([*lines, ""])


def _float(grid: Grid, label: str, caption: str, note: str) -> list[str]:
    kind = "table" if fits_a_column(grid, note) else "table*"
    below = rf"\par\smallskip\parbox{{\linewidth}}{{\raggedright {escaped(note)}}}"
    return [
        rf"\begin{{{kind}}}[tp]",
        rf"\caption{{{escaped(caption)}.}}",
        rf"\label{{tab:{label}}}",
        rf"\centering\footnotesize\setlength{{\tabcolsep}}{{{GAP / 2}pt}}\smallskip",
        *_SHRINK,
        *_tabular(grid),
        "}",
        *([below] if note else []),
        rf"\end{{{kind}}}",
    ]


def _tabular(grid: Grid) -> list[str]:
    sides = [
        "r" if all(cell.number or cell.blank for cell in cells) else "l"
        for _, *cells in grid.columns
    ]
    lines = [rf"\begin{{tabular}}{{@{{}}{''.join(sides)}@{{}}}}", r"\toprule"]
    lines += [_row(grid.header, sides, "b"), r"\midrule"]
    lines += [_row(row, sides, "t") for row in grid.rows]
    return [*lines, r"\bottomrule", r"\end{tabular}%"]


def _row(row: Row, sides: list[str], anchor: str) -> str:
    cells = (_cell(cell, side, anchor) for cell, side in zip(row, sides, strict=True))
    return " & ".join(cells) + r" \\"


def _cell(cell: Cell, side: str, anchor: str) -> str:
    text = r" \\ ".join(map(escaped, cell.lines))
    if len(cell.lines) > 1:
        text = rf"\begin{{tabular}}[{anchor}]{{@{{}}{side}@{{}}}}{text}\end{{tabular}}"
    return rf"\textbf{{{text}}}" if cell.bold else text
