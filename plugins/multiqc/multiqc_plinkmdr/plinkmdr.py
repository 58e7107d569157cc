"""Tables and a plot of many searches, from their OUT.mdr.json files."""

import json
import logging
import os
import re
from collections import Counter
from typing import Any

from multiqc.base_module import BaseMultiqcModule, ModuleNoSamplesFound
from multiqc.plots import linegraph, table
from multiqc.plots.table_object import Cell

from multiqc_plinkmdr.columns import GENERAL, HIT, MODEL, STUDY

# MultiQC shows only the lines of loggers under its own.
log = logging.getLogger("multiqc.modules.plinkmdr")

FORMAT = ("plinkmdr results", 1)

Row = dict[str, Any]


class MultiqcModule(BaseMultiqcModule):
    """Each search is a sample, named after its --out prefix."""

    def __init__(self) -> None:
        super().__init__(
            name="plinkmdr",
            anchor="plinkmdr",
            info="Multifactor Dimensionality Reduction on PLINK and VCF data.",
            extra="<p>No p-value is corrected for the number of runs.</p>",
        )
        runs = self.read_runs()
        if not runs:
            raise ModuleNoSamplesFound
        log.info("Found %d reports", len(runs))

        studies = {name: study_row(results) for name, results in runs.items()}
        by_order: dict[int, dict[str, Row]] = {}
        finals = dict(studies)
        for name, results in runs.items():
            for model in results["models"]:
                by_order.setdefault(model["order"], {})[name] = model["statistics"]
                if model["final"]:
                    finals[name] = studies[name] | model["statistics"]

        self.general_stats_addcols(shown(finals, GENERAL), GENERAL)
        if hits := {name: results["hits"][0] for name, results in runs.items() if results.get("hits")}:
            self.add_table("hits", "Strongest hit", "The first row of each run's OUT.mdr.hits.", hits, HIT)
        self.add_table("runs", "Runs", "What each search analysed.", studies, STUDY)
        self.add_accuracy_plot(by_order)
        for order, rows in sorted(by_order.items()):
            description = "Each run's best model of this order. General Statistics has the final ones."
            self.add_table(f"order{order}", f"Order {order}", description, rows, MODEL)
        self.write_data_file(finals, "multiqc_plinkmdr")

    def read_runs(self) -> dict[str, Row]:
        """Runs that would share a name, as with the default --out, are named by their paths."""
        found = []
        for file in self.find_log_files("plinkmdr"):
            path = os.path.join(file["root"], file["fn"])
            try:
                results = json.loads(file["f"])
                readable = (results["format"], results["format_version"]) == FORMAT
            except (ValueError, KeyError, TypeError):
                readable = False
            if not readable:
                log.warning("Skipping %s: it is not a whole results file of format version 1", path)
                continue
            name = self.clean_s_name(file["fn"].removesuffix(".mdr.json"), file)
            if not self.is_ignore_sample(name):
                found.append((name, path, results))
        uses = Counter(name for name, _, _ in found)
        runs = {}
        for name, path, results in found:
            if uses[name] > 1:
                name = os.path.relpath(path).removesuffix(".mdr.json")
            runs[name] = results
            self.add_data_source(path=path, s_name=name)
            self.add_software_version(results["versions"]["plinkmdr"], name)
        return runs

    def add_table(self, key: str, title: str, description: str, rows: dict[str, Row], columns: Row) -> None:
        settings = {"id": f"plinkmdr_{key}_table", "title": f"plinkmdr: {title}", "col1_header": "Run"}
        plot = table.plot(shown(rows, columns), columns, settings | {"no_violin": True})
        self.add_section(name=title, anchor=f"plinkmdr-{key}", description=description, plot=plot)

    def add_accuracy_plot(self, by_order: dict[int, dict[str, Row]]) -> None:
        lines: dict[str, dict[int, float]] = {}
        for order, rows in sorted(by_order.items()):
            for name, row in rows.items():
                if row["TEST_ACC"] is not None:
                    lines.setdefault(as_html(name), {})[order] = row["TEST_ACC"]
        if lines:
            settings = {
                "id": "plinkmdr_accuracy_plot",
                "title": "plinkmdr: Testing accuracy",
                "xlab": "Order",
                "ylab": "Testing accuracy",
                "style": "lines+markers",
                "tt_decimals": 3,
            }
            plot = linegraph.plot(lines, settings)
            if isinstance(plot, linegraph.LinePlot):
                plot.layout.xaxis.dtick = 1
            self.add_section(
                name="Testing accuracy",
                anchor="plinkmdr-accuracy",
                description="Accuracy on held-out rows. Chance is one half for two classes, and lower once "
                "main effects are removed, so judge a run by its p-values.",
                plot=plot,
            )


def study_row(results: Row) -> Row:
    study = results["study"]
    sought = "beyond main effects" if study["interaction"] else "association"
    return {key: study[key] for key in ("design", "rows", "variants", "folds", "replicates")} | {
        "tested": sought if study["replicates"] else "nothing",
        "searched": sum(model["searched"] for model in results["models"]),
    }


def shown(rows: dict[str, Row], columns: Row) -> Row:
    """The rows for a table. Text goes in a Cell, or MultiQC would read the variant 007 as a number."""
    return {
        as_html(name): {
            key: Cell(value, value, as_html(value)) if isinstance(value, str) else value
            for key, value in row.items()
            if key in columns and value is not None
        }
        for name, row in rows.items()
    }


def as_html(text: str) -> str:
    """MultiQC takes names for HTML, and a comma for a thousands mark. Plotly too reads numbered entities."""
    return re.sub("[&<>\"',]", lambda match: f"&#{ord(match[0])};", text)
