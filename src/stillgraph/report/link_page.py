"""The evaluation of a link predictor as one HTML page, which needs no other file."""

from importlib import metadata

from stillgraph.files import Json
from stillgraph.report.fit_page import page_template
from stillgraph.report.links import cautions, headline, score_tables


def link_page(found: Json) -> str:
    return page_template("link_page.html").render(
        version=metadata.version("stillgraph"),
        headline=headline(found),
        cautions=cautions(found),
        tables=score_tables(found, in_full=True),
    )
