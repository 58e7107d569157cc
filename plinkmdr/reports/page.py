"""OUT.mdr.html: one offline file, made from the JSON's content alone."""

import jinja2
from markupsafe import Markup

from plinkmdr.base.wording import parts
from plinkmdr.reports import figures
from plinkmdr.reports.finding import finding
from plinkmdr.reports.methods import count, kind_of, methods, sample
from plinkmdr.reports.schema import Results
from plinkmdr.reports.tables import format_briefly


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
        other_hits=figures.other_hits(results),
        methods=methods(results),
        sample=sample(results),
        kind=kind_of(results),
        figures={name: Markup(svg[svg.index(b"<svg") :].decode()) for name, svg in drawn.items()},
    )
