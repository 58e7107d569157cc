"""A job's page: one offline file, made from its JSON's content alone."""

import base64
import hashlib
import re
from collections.abc import Iterable
from functools import cache
from itertools import takewhile
from typing import Any

import jinja2
from markupsafe import Markup

from plinkmdr.base.records import Row, rows_of
from plinkmdr.base.wording import parts
from plinkmdr.reports import figures
from plinkmdr.reports.effect_words import effect_groups, effects_note, limits
from plinkmdr.reports.finding import tie_sentence
from plinkmdr.reports.formats import format_of
from plinkmdr.reports.masking import count_columns, masking_note
from plinkmdr.reports.methods import accuracy_note, adjustment, bars_of, count, kind_of, outcome_name, sample
from plinkmdr.reports.schema import DRAWN_MODELS, META_FORMAT, Results, models_with_cells
from plinkmdr.reports.tables import format_briefly

NAME_COLUMNS: tuple[str, ...] = (
    "SNPS",
    "GENO",
    "SNP",
    "TERM",
    "COHORT",
    "OUTCOME",
    "DESIGN",
    "SAMPLE",
    "ADJUSTED",
)
NAME_COLUMNS += ("step", "SET1", "SET2", "BEST")
COLUMN_WIDTHS = (85, 114, 174)  # of a journal's figures, in millimetres
MOST_SHRINKING = 0.72  # which takes 9 points to 6.5
LOADER = jinja2.PackageLoader("plinkmdr.reports", ".")


@cache
def _environment() -> jinja2.Environment:
    """It keeps the compiled templates for the next page."""
    environment = jinja2.Environment(
        loader=LOADER,
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {
        "value": format_briefly,
        "count": count,
        "parts": parts,
        "limits": limits,
        "while_in": lambda rows, opened: list(takewhile(lambda row: row["SNPS"] in opened, rows)),
    }
    return environment


def render(results: Results) -> str:
    environment, opened, words = _environment(), _opened(results), format_of(results)
    script = LOADER.get_source(environment, "save.html")[0]
    return environment.get_template(words.template).render(
        results,
        title=words.title,
        finding=words.finding(results),
        methods=words.methods(results),
        outcome_name=outcome_name(results),
        masking=masking_note(results),
        opened=opened,
        figures={name: _embedded(svg) for name, svg in figures.draw(results, "svg").items()},
        file_stem=re.sub(r"\W+", "_", outcome_name(results))[:60],
        script=Markup(script),
        script_digest=Markup(base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()),
        name_columns=NAME_COLUMNS,
        defined_columns=_defined_columns,
        **({"headings": {}} if results["format"] == META_FORMAT else _of_a_study(results)),
    )


def _of_a_study(results: Results) -> dict[str, Any]:
    kind = kind_of(results)
    return {
        "kind": kind,
        "sample": sample(results),
        "adjustment": adjustment(results),
        "headings": {"step": ""}
        | bars_of(results)
        | ({} if "risk" in "".join(kind.shades) else {"RISK": "GROUP"}),
        "other_hits": figures.other_hits(results),
        "drawn_models": DRAWN_MODELS,
        "ties": list(filter(None, map(tie_sentence, results.get("models", [])))),
        "accuracy_note": accuracy_note(results),
        "effects_note": effects_note(results),
        "effect_groups": effect_groups,
        "count_columns": count_columns,
    }


def _defined_columns(rows: list[Row], columns: Iterable[str]) -> list[str]:
    """A column that is undefined throughout says nothing."""
    return [column for column in columns if any(row.get(column) is not None for row in rows)]


def _embedded(svg: bytes) -> dict[str, Any]:
    """With its own width, and that of the narrowest column in which its text can be read."""
    text = svg[svg.index(b"<svg") :].decode()  # in which matplotlib has escaped the users' names
    points = float(text.partition('width="')[2].partition("pt")[0])
    wide_enough = [mm for mm in COLUMN_WIDTHS if mm >= MOST_SHRINKING * points / 72 * 25.4]
    return {"svg": Markup(text), "points": points, "mm": min(wide_enough, default=COLUMN_WIDTHS[-1])}


def _opened(results: Results) -> dict[str, Row]:
    """The models whose names open to tables, each with its element's ID and its variants' rows."""
    snps = {row["SNP"]: row for row in rows_of(results.get("snps", {}))}

    def variant(factor: Row) -> Row:
        names = {"SNP": "name", "CHR": "chrom", "BP": "position", "A1": "a1", "A2": "a2"}
        row, own = {column: factor[key] for column, key in names.items()}, snps.get(factor["name"], {})
        counts = [column.removesuffix("_0") for column in own if column.endswith("_0")]
        return (
            row
            | {column: own.get(column) for column in ("MAF", "F_MISS", "P_HWE", "P_SNP")}
            | {name: "/".join(str(own.get(f"{name}_{copies}")) for copies in range(3)) for name in counts}
        )

    return {
        name: model | {"id": f"m{number}", "variants": [variant(f) for f in model["factors"] if "a1" in f]}
        for number, (name, model) in enumerate(models_with_cells(results).items())
    }
