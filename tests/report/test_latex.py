import re
import shutil
import subprocess
from pathlib import Path

import pytest

from stillgraph.report.formats import Table, best_places, latex

ODD = 'a_b & 5% #1 $x$ {y} ~^\\ <|> [z] *"` -- αΩλ é ß ą 中 ± \x00'


def matrix(rows, columns, **options):
    header = ["model", *(f"data{column}" for column in range(columns))]
    cells = [
        [f"model{row}", *(f"{10 + row}.{column % 10} ± {column}.5" for column in range(columns))]
        for row in range(rows)
    ]
    return Table(f"t{rows}x{columns}", "Scores", header, cells, "A note.", **options)


def kinds(table):
    return re.findall(r"\\begin\{(table\*?)\}", latex(table))


def cells(table):
    """By row and column, as a reader of the floats finds them."""
    found = {}
    for body in re.findall(r"\\toprule\n(.*?)\n\\bottomrule", latex(table), re.S):
        header, _, *rows = (line.removesuffix(r" \\").split(" & ") for line in body.splitlines())
        for name, *row in rows:
            found |= {(name, column): cell for column, cell in zip(header[1:], row, strict=True)}
    return found


def test_a_table_is_a_float_with_a_caption_a_label_and_its_best_in_bold():
    table = matrix(2, 2, bold=best_places({(0, 1): -3.0, (1, 1): -2.0}) | best_places({(0, 2): 1}))
    text = latex(table)
    assert kinds(table) == ["table"]
    assert text.index(r"\caption{Scores.}") < text.index(r"\label{tab:t2x2}")
    assert re.findall(r"\\textbf\{(.*?)\}", text) == [r"11.0\,$\pm$\,0.5"]


def test_a_wider_table_takes_both_columns_is_transposed_or_is_split():
    assert kinds(matrix(2, 7)) == ["table*"]
    turned = matrix(2, 12, transposable=True)
    assert kinds(turned) == ["table"]
    assert cells(turned)["data11", "model1"] == r"11.1\,$\pm$\,11.5"
    split = matrix(50, 12)
    assert kinds(split) == ["table*"] * 4
    assert len(set(re.findall(r"\\label\{.*\}", latex(split)))) == 4
    assert len(cells(split)) == 50 * 12
    assert cells(split)["model49", "data11"] == r"59.1\,$\pm$\,11.5"


def test_a_continued_float_names_its_first_row():
    rows = [["Cora" * (not row), str(row)] for row in range(60)]
    assert ("Cora", "n") in cells(Table("t", "T", ["dataset", "n"], rows))
    assert latex(Table("t", "T", ["dataset", "n"], rows)).count("Cora") == 2


def test_text_stays_text():
    table = Table("t", "T", ["a", "n"], [["=1<b>&%_#\\", "-1.5"], ["[x]", ""]])
    assert r"=1\textless{}b\textgreater{}\&\%\_\#$\backslash$ & $-$1.5 \\" in latex(table)
    assert "\n{[}x] & " in latex(table)


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="pdflatex is not installed")
@pytest.mark.parametrize(
    ("options", "packages"), [("twocolumn,a4paper", "booktabs"), ("onecolumn", "booktabs,graphicx")]
)
def test_tables_compile_and_fit(options, packages):
    words = Table("words", ODD, [ODD, "W" * 70], [[ODD * 3, "m" * 200]] * 9, ODD, bold={(0, 0)})
    tables = [matrix(3, columns) for columns in range(1, 13)]
    tables += [matrix(50, 12), matrix(12, 12, transposable=True), matrix(0, 2), words]
    body = "\\clearpage\n".join(map(latex, tables))
    Path("paper.tex").write_text(
        f"\\documentclass[{options}]{{article}}\\usepackage{{{packages}}}"
        f"\\begin{{document}}\n{body}\\end{{document}}\n",
        encoding="utf-8",
    )
    command = ["pdflatex", "-interaction=nonstopmode", "-draftmode", "paper.tex"]
    done = subprocess.run(command, capture_output=True, text=True, errors="replace")
    assert done.returncode == 0, done.stdout
    assert not re.findall("Overfull.*|Float too large.*", done.stdout)
