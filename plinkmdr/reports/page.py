"""OUT.mdr.html: one offline file, made from the JSON's content alone."""

import logging
from collections.abc import Iterable

import jinja2
from markupsafe import Markup

from plinkmdr import files
from plinkmdr.reports import figures
from plinkmdr.reports.finding import finding
from plinkmdr.reports.methods import count, methods, sample
from plinkmdr.reports.schema import Results, read_results
from plinkmdr.reports.tables import format_briefly
from plinkmdr.wording import parts

logger = logging.getLogger(__name__)


def render(results: Results) -> str:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("plinkmdr.reports", "."),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {"value": format_briefly, "count": count, "parts": parts}
    drawn = figures.draw(results, "svg")  # matplotlib has escaped their text
    return environment.get_template("page.html").render(
        results,
        finding=finding(results),
        methods=methods(results),
        sample=sample(results),
        figures={name: Markup(svg[svg.index(b"<svg") :].decode()) for name, svg in drawn.items()},
    )


def redraw(path: str, out: str | None = None, kinds: Iterable[str] = ()) -> None:
    """Write the page of an OUT.mdr.json, and its figures in each of svg, pdf and png that `kinds` names."""
    results = read_results(path)
    prefix = out or path.removesuffix(".json").removesuffix(".mdr")
    contents: dict[str, str | bytes] = {f"{prefix}.mdr.html": render(results)}
    for kind in kinds:
        contents |= {
            f"{prefix}.mdr.{name}.{kind}": file for name, file in figures.draw(results, kind).items()
        }
    files.protect([path], list(contents))
    files.write_texts(contents)
    logger.info("Written: %s.", " + ".join(contents))
