import doctest
import re
import sys
from pathlib import Path

import pytest
from support import REPO, fresh_clone, read, shell

import stillgraph
from docs import generate
from stillgraph.cli.parsers import all_parsers
from stillgraph.encoders import Mixture

CONTENTS = REPO / "docs/README.md"
MANUAL = sorted((REPO / "docs").rglob("*.md"))
PAGES = [REPO / "README.md", *MANUAL]


def name_of(page):
    return page.relative_to(REPO).as_posix()


def links_of(page):
    """The file and the anchor, which may be empty, of each link within the repository."""
    links = re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text())
    return [((page.parent / path).resolve() if path else page, anchor) for path, anchor in links]


EXAMPLES = [
    pytest.param(code, id=f"{name_of(page)}-{i}")
    for page in PAGES
    if page.stem not in ("development", "your-paper")  # their examples are files, tested apart
    for i, code in enumerate(re.findall(r"```python\n(.*?)```", page.read_text(), re.DOTALL))
]


@pytest.mark.parametrize("code", EXAMPLES)
def test_examples_run_and_learn(code):
    names = {}
    exec(code, names)
    assert names.get("accuracy", names.get("r2")) > 0.8


@pytest.mark.parametrize("page", PAGES, ids=name_of)
def test_links_lead_somewhere(page):
    for target, anchor in links_of(page):
        assert target.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text().lower(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", text).replace(" ", "-") for text in headings]


def test_the_contents_link_to_every_page():
    linked = {target for target, _ in links_of(CONTENTS)}
    tables = {page for page in MANUAL if page.parent.name == "results"}  # results.md links to them
    assert set(MANUAL) - tables - linked - {CONTENTS} == set()


def test_the_reference_is_up_to_date():
    for page, text in generate.pages().items():
        assert page.read_text(encoding="utf-8") == text, "run `make docs`"


def test_the_reference_names_every_flag_and_every_public_name():
    commands = (REPO / "docs/reference/commands.md").read_text()
    for command, parser in all_parsers().items():
        assert f"\n## {command}\n" in commands
        for flag in re.findall(r"--[\w-]+", parser.format_usage()):
            assert re.search(rf"{flag}[ ,`]", commands), flag
    python = (REPO / "docs/reference/python.md").read_text()
    assert set(stillgraph.__all__) <= set(re.findall(r"^### (\w+)$", python, re.MULTILINE))


PUBLIC = [getattr(stillgraph, name) for name in stillgraph.__all__]
DOCUMENTED = [one for one in PUBLIC if isinstance(one, type) or ">>>" in one.__doc__] + [Mixture]


@pytest.mark.parametrize("public", DOCUMENTED, ids=lambda public: public.__name__)
def test_docstrings_name_every_parameter_and_their_examples_hold(public):
    for name in public._get_param_names() if hasattr(public, "get_params") else ():
        assert re.search(rf"^    [\w, ]*\b{name}\b[\w, ]*( : .*|,)?$", public.__doc__, re.M), name
    example = doctest.DocTestParser().get_doctest(public.__doc__, {"__name__": "x"}, "", None, None)
    failed, tried = doctest.DocTestRunner().run(example)
    assert (failed, tried > 0) == (0, True)


@pytest.mark.slow
def test_a_metric_a_view_and_a_dataset_are_one_file_each(tmp_path):
    clone = fresh_clone(tmp_path / "clone")
    page = (REPO / "docs/reference/development.md").read_text()
    files = re.findall(r"```(?:python|yaml)\n# (\S+)\n(.*?)```", page, re.DOTALL)
    assert len(files) == 3
    for path, text in files:
        assert not (clone / path).exists()
        (clone / path).write_text(text)
    # Six rings in which every node has four neighbours. Only every second ring has triangles.
    ring = [(i, (i + step) % 20) for step in (1, 2) for i in range(20)]
    other = [(i, (i + step) % 20) for step in (1, 5) for i in range(20)]
    edges = [(20 * k + u, 20 * k + v) for k in range(6) for u, v in (ring, other)[k % 2]]
    Path("edges.csv").write_text("".join(f"{u},{v}\n" for u, v in [("from", "to"), *edges]))
    Path("nodes.csv").write_text("id,team\n" + "".join(f"{i},{i // 20 % 2}\n" for i in range(120)))
    (command,) = re.findall(r"```sh\nstillgraph (.*)\n```", page)
    command = [sys.executable, "-m", "stillgraph", *command.split(), "hydra.run.dir=out"]
    shell(command, PYTHONPATH=str(clone / "src"))
    metrics, result = read("out/metrics.json"), read("out/result.json")
    assert (result["dataset"], metrics["metric"], metrics["test_mcc"]) == ("club", "mcc", 1)
    assert all(any("triangles/" in term for term in m["weights"]) for m in result["mixtures"])
