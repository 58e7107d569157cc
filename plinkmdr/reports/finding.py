"""What was found, in words. The terminal, the log and the page all say it from here."""

import textwrap

from plinkmdr.base.records import Row
from plinkmdr.base.wording import listed, parts
from plinkmdr.reports.schema import Results
from plinkmdr.reports.tables import format_briefly

ALPHA = 0.05
NOTABLE_R2 = 0.1


def significant(p: float | None) -> bool:
    return p is not None and p <= ALPHA


def finding(results: Results) -> list[str]:
    """A headline, and then the sentences that support and qualify it."""
    study = results["study"]
    best = [model["statistics"] for model in results["models"]]
    final = next((row for row in best if row["FINAL"]), None)
    if final is None:
        return [
            "No final model: nothing was tested.",
            "With --cv 0 or --interaction, replicates choose among the orders. Run again with --mperm 1000.",
        ]
    if not significant(1 / (1 + study["replicates"])):
        return [
            f"The final model is {_name(final)}, but it is untested.",
            f"With {study['replicates']} replicates P cannot reach {ALPHA}, and a search finds a best model "
            "in pure noise too. Run again with --mperm 1000.",
        ]
    models = [*best, *results["top"]]
    named = _without_passengers(final, best) if study["interaction"] else final
    if significant(final["P"]):
        verdict = _positive(named, study)
        if named is not final:
            verdict.insert(
                -1,
                f"In the final model, {_name(final)}, {unconfirmed_term(final)}.",
            )
    else:
        verdict = _negative(final, min(models, key=lambda row: (row["P_MAXT"], row["ORDER"])), results)
    if study["forced"] and not study["interaction"] and verdict[0].startswith("Evidence"):
        verdict.append(
            f"Every model holds {listed(study['forced'])}, which alone may explain the association."
        )
    if not study["interaction"] and not verdict[0].startswith("No evidence"):
        verdict = _if_chosen_blind(verdict, bool(results["options"]["gwas"]))
    return verdict + _other_interaction(named, models)


def summary(results: Results) -> str:
    """The closing table and the finding, for the terminal and the log."""
    columns = [
        "ORDER",
        "SNPS",
        "CVC",
        "TEST_ACC" if results["study"]["folds"] else "ACC",
        "P",
        "P_MAXT",
        "P_INT",
    ]
    rows = [[*columns, ""]]
    for model in results["models"]:
        values = [format_briefly(model["statistics"][column], column) for column in columns]
        rows.append([*values, "<- final" if model["final"] else ""])
    headline, *sentences = finding(results)
    detail = textwrap.fill(" ".join(sentences), 79, break_long_words=False, break_on_hyphens=False)
    return "\n".join(["", *aligned(rows), "", headline, detail, ""])


def aligned(rows: list[list[str]]) -> list[str]:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return ["  ".join(map(str.ljust, row, widths)).rstrip() for row in rows]


def _name(row: Row) -> str:
    return " x ".join(parts(row["SNPS"]))


def _p(row: Row, column: str) -> str:
    return f"{column} = {format_briefly(row[column], column)}"


def unconfirmed_term(row: Row) -> str:
    if row["P_INT"] is None:
        return (
            f"its {row['ORDER']}-way term cannot be tested, as too few of its cells are filled (P_INT = NA)"
        )
    return f"its {row['ORDER']}-way term is not significant ({_p(row, 'P_INT')})"


def _record(row: Row, study: Row) -> str:
    """How a best model did in cross-validation."""
    if not study["folds"]:
        return f"has a whole-data accuracy of {row['ACC']:.1%}"
    return f"won {row['CVC']} of {study['folds']} folds, with a testing accuracy of {row['TEST_ACC']:.1%}"


def _without_passengers(final: Row, best: list[Row]) -> Row:
    """The final model or, if its own term is not significant, a significant best model inside it."""
    inside = [
        row
        for row in best
        if significant(row["P"]) and set(row["SNPS"].split("|")) <= set(final["SNPS"].split("|"))
    ]
    confirmed = [row for row in inside if significant(row["P_INT"])]
    return confirmed[-1] if confirmed else inside[0] if inside else final


def _if_chosen_blind(verdict: list[str], after_gwas: bool) -> list[str]:
    """Candidates that were picked for their association in these people show it again, even in pure noise."""
    headline, *sentences = verdict
    if after_gwas:
        headline = f"If the GWAS was of other people, {headline[0].lower()}{headline[1:]}"
    caution = "If the variants were picked for their association in these people, only P_INT is a valid test."
    return [headline, *sentences, caution]


def _positive(final: Row, study: Row) -> list[str]:
    name, p, p_int = _name(final), _p(final, "P"), _p(final, "P_INT")
    record = f"This {'final ' * final['FINAL']}model {_record(final, study)}."
    if study["interaction"]:
        headline = f"Evidence of interaction: {name} ({p})."
        if final["ORDER"] > 2 and not significant(final["P_INT"]):
            headline = f"Evidence of interaction among some of {listed(parts(final['SNPS']))} ({p})."
        sentences = [record, "Every factor's main effect was removed before the search."]
        if not significant(final["P_INT"]):
            sentences.append(
                f"In regression, {unconfirmed_term(final)}"
                + (", so some of its factors may be passengers." if final["ORDER"] > 2 else ".")
            )
    elif significant(final["P_INT"]):
        headline = f"Evidence of association and of interaction: {name} ({p}, {p_int})."
        sentences = [record, f"Its {final['ORDER']}-way term adds to all its lower terms in regression."]
    else:
        reason, other = "A single factor is a main effect.", "not of interaction"
        if final["ORDER"] > 1:
            reason = f"Main effects alone can give a small P, and {unconfirmed_term(final)}."
            other = "with interaction untested" if final["P_INT"] is None else other
        return [f"Evidence of association, {other}: {name} ({p}).", record, reason]
    if (final["R2"] or 0) >= NOTABLE_R2:
        sentences.append(
            f"Two of its variants are in LD ({_p(final, 'R2')}): one untyped causal variant could mimic this."
        )
    return [headline, *sentences, "Replicate it in other people before you rely on it."]


def _negative(final: Row, fittest: Row, results: Results) -> list[str]:
    """The final model is not significant, though another may be."""
    study = results["study"]
    sought = "interaction" if study["interaction"] else "association"
    record = f"The final model, {_name(final)}, {_record(final, study)}"
    if not significant(fittest["P_MAXT"]):
        leads = [model["statistics"] for model in results["models"] if significant(model["statistics"]["P"])]
        return [
            f"No evidence of {sought} ({_p(final, 'P')}).",
            f"{record}, which is within the range of null replicates. A small effect may have been missed.",
            *(f"{_name(row)} ({_p(row, 'P')}) is only a lead: P_MAXT does not support it." for row in leads),
        ]
    votes = next(model["votes"] for model in results["models"] if model["order"] == fittest["ORDER"])
    sentences = [
        f"Mixed evidence of {sought}: {_name(fittest)} has {_p(fittest, 'P_MAXT')}, but the final model has "
        f"{_p(final, 'P')}.",
        f"{record}.",
        "P_MAXT judges fitness on the whole data, and is corrected for every model searched.",
        # With --cv 0 or --interaction there is only one test.
        *([] if study["interaction"] or not study["folds"] else [_second_look(fittest)]),
    ]
    if significant(fittest.get("P")):
        sentences.append(f"As the best model of order {fittest['ORDER']}, it also has {_p(fittest, 'P')}.")
    elif len(votes) > 1:
        sentences.append(
            f"The folds split their votes at order {fittest['ORDER']}, where no model won more than "
            f"{max(votes.values())} of {study['folds']}. Variants in LD do that, and it costs P its power."
        )
    if not study["interaction"] and not significant(fittest["P_INT"]):
        sentences.append("Any evidence is for association, not interaction.")
    return sentences


def _second_look(row: Row) -> str:
    """Either of two tests is significant by chance more often than one is."""
    corrected = format_briefly(min(1, 2 * row["P_MAXT"]), "P")
    return f"Unless you chose it beforehand, correct it for the second look too, which gives {corrected}."


def _other_interaction(final: Row, models: list[Row]) -> list[str]:
    """Point to a listed model whose P_INT beats the final one's, and survives a look at every order."""
    tested = [row for row in models if row["P_INT"] is not None]
    if not tested or (significant(final["P"]) and significant(final["P_INT"])):
        return []
    strongest = min(tested, key=lambda row: row["P_INT"])
    if not significant(strongest["P_INT"] * len({row["ORDER"] for row in tested})):
        return []
    return [f"Regression does find an interaction term in {_name(strongest)} ({_p(strongest, 'P_INT')})."]
