"""The reports of --apply, and its finding in words."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from plinkmdr.base.records import Row, table_of
from plinkmdr.base.wording import listed, parts
from plinkmdr.cohort.record import Cohort
from plinkmdr.design.record import Design
from plinkmdr.engine.record import UNCLASSIFIED
from plinkmdr.inference.finding import significant
from plinkmdr.reports.finding import unconfirmed_term
from plinkmdr.reports.tables import format_value


@dataclass(frozen=True)
class Replication:
    tables: dict[str, dict[str, list[Any]]]  # apply, cells, snps and risk, by column; None for NA
    finding: list[str]  # a paragraph for each model, and any caution


def risk_table(everyone: Cohort, classes: dict[int, np.ndarray]) -> dict[str, list[Any]]:
    """Covariates of 1, 0 or NA, from each order's class for each person. The first class has no column."""
    table = {"FID": everyone.samples.fid.tolist(), "IID": everyone.samples.iid.tolist()}
    for order, person_class in classes.items():
        names = [f"CLASS{order}_{name}" for name in everyone.kind.class_names[1:]] or [f"RISK{order}"]
        for number, name in enumerate(names, 1):
            table[name] = [None if k == UNCLASSIFIED else int(k == number) for k in person_class.tolist()]
    return table


def make_replication(
    design: Design,
    models: list[Row],
    cells: list[Row],
    snps: list[Row],
    risk: dict[str, list[Any]],
    fresh: bool,
    shared: int,
    lacking: list[str],
) -> Replication:
    """`fresh` is false for the searched people, and `shared` counts those who have a searched person's ID.

    `lacking` names what the search was adjusted for, and this test is not.
    """
    tables = {"apply": table_of(models), "cells": table_of(cells), "snps": table_of(snps)}
    finding = [_finding(row, design, fresh, shared) for row in models]
    if fresh and shared:
        finding.append(
            f"The search had the IDs of {shared} of these people. Unless they are others of the same name, "
            "nothing above is valid: leave them out, by giving the search's .mdr.folds file to --remove."
        )
    if lacking:
        finding.append(
            f"Unlike the search, this is not adjusted for {listed(lacking)}, which may explain it."
        )
    if len(models) > 1:
        finding.append(
            f"No p-value is corrected for trying {len(models)} models: judge by one, chosen beforehand."
        )
    return Replication(tables | {"risk": risk}, finding)


def _finding(row: Row, design: Design, fresh: bool, shared: int) -> str:
    def shown(column: str) -> str:
        return format_value(row.get(column), 3)

    mark = " (final)" if row["FINAL"] else " (hit)" * row["HIT"]
    title = f"Order {row['ORDER']}{mark}, {' x '.join(parts(row['SNPS']))}:"
    facts = [f"accuracy {row['ACC']:.1%}"]
    for name, column, prefix in (
        ("odds ratio", "OR", ""),
        ("adjusted odds ratio", "ADJ_OR", "ADJ_"),
        ("mean difference", "BETA", "BETA_"),
    ):
        if row.get(column) is not None:
            facts.append(
                f"{name} {shown(column)} (95% CI {shown(prefix + 'L95')} to {shown(prefix + 'U95')})"
            )
    facts += [f"{column} = {shown(column)}" for column in ("P", "P_INT")[: row["ORDER"]]]
    if not fresh:
        verdict = "This is no replication: the cell counts show that the model was found in these people."
    elif row["P"] is None:
        verdict = "It is untested: P needs replicates (--mperm), and people in two of the model's classes."
    elif not significant(row["P"]):
        verdict = "It does not replicate."
    elif significant(row["P_INT"]) and row["LOCAL"]:
        verdict = "It replicates as a local effect, which may be one haplotype's."
    elif significant(row["P_INT"]):
        verdict = f"It replicates, with evidence of interaction {design.kind.scale}."
    elif design.interaction:
        verdict = f"It replicates beyond the main effects, but {unconfirmed_term(row)}."
    elif row["ORDER"] > 1 and row["P_INT"] is None:
        verdict = f"It replicates as association; {unconfirmed_term(row)}."
    else:
        verdict = "It replicates as association, with no evidence of interaction."
    if shared and verdict.startswith("It replicates"):
        verdict = f"If none of these people were in the search, i{verdict[1:]}"
    return f"{title} {', '.join(facts)}. {verdict}"
