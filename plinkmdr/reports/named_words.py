"""The findings and the methods of the two jobs that search nothing: --describe and --apply."""

import re
import textwrap

from plinkmdr.base.records import Row
from plinkmdr.base.wording import listed
from plinkmdr.inference.finding import significant
from plinkmdr.reports.finding import closing_text, model_name, some_models, unconfirmed_term, with_p
from plinkmdr.reports.methods import (
    adjusted,
    count,
    dosage_sentence,
    effects_sentence,
    exclusions_sentence,
    filter_sentence,
    kind_of,
    relatives_sentence,
    sample,
)
from plinkmdr.reports.schema import Results
from plinkmdr.reports.tables import format_briefly, format_value

P_INT_SENTENCE = (
    "Interaction was tested by regression {}, for a model's highest term and for the product of its allele "
    "counts, with the two p-values combined by a weighted harmonic mean (P_INT). No p-value was corrected "
    "for the number of models."
)


def _rows(results: Results) -> list[Row]:
    return [model["statistics"] for model in results["named_models"]]


def described_finding(results: Results) -> list[str]:
    rows, scale = _rows(results), kind_of(results).scale
    tested = sorted((row for row in rows if row["P_INT"] is not None), key=lambda row: row["P_INT"])
    interacting = [row for row in tested if significant(row["P_INT"]) and not row["LOCAL"]]
    local = [row for row in tested if significant(row["P_INT"]) and row["LOCAL"]]
    subject = model_name(rows[0]) if len(rows) == 1 else count(len(rows), "named model")
    sentences = []
    if interacting:
        sentences.append(
            f"Before any correction, there is an interaction, {scale}, in "
            f"{some_models(interacting, 'P_INT')}."
        )
    if local:
        sentences.append(
            f"The variants of {some_models(local, 'P_INT')} lie close together or are in LD, so one "
            "haplotype or another variant nearby may explain them."
        )
    if tested and not sentences:
        sentences.append(f"No interaction was found {scale}: the nearest is {with_p(tested[0], 'P_INT')}.")
    if not tested and any(row["ORDER"] > 1 for row in rows):
        sentences.append("No interaction can be tested, as too few cells are filled.")
    return [
        adjusted(f"The effects of {subject}.", results),
        *sentences,
        "Nothing was searched and no p-value is corrected, so these hold only for a model that was named "
        "before these data were seen.",
    ]


def described_summary(results: Results) -> str:
    columns = ["ORDER", "SNPS", "NMISS", "P_INT_RAW", "P_PROD_RAW", "P_INT"]
    rows = [[format_briefly(row[column], column) for column in columns] for row in _rows(results)[:20]]
    return closing_text([columns, *rows], described_finding(results))


def described_methods(results: Results) -> str:
    return _methods(results, f"We described {count(len(_rows(results)), 'named model')}")


def _methods(results: Results, opening: str, test: str = "") -> str:
    study, options = results["study"], results["options"]
    sentences = [
        f"{opening} in {sample(results)} (design: {study['design']}), with plinkmdr "
        f"{results['versions']['plinkmdr']}.",
        filter_sentence(options),
        exclusions_sentence(results),
        dosage_sentence(study, options),
        relatives_sentence(results),
        test,
        effects_sentence(results),
        P_INT_SENTENCE.format(kind_of(results).scale) * any(row["ORDER"] > 1 for row in _rows(results)),
    ]
    return " ".join(filter(None, sentences))


def applied_methods(results: Results) -> str:
    replicates = results["study"]["replicates"]
    how = f"from {count(replicates, 'null replicate')}" if replicates else "by Fisher's exact test"
    return _methods(
        results,
        f"We tested {count(len(_rows(results)), 'MDR model')} of an earlier study, with the cells' labels "
        "frozen,",
        f"Whether the labels predicted the outcome was judged one-sidedly, {how}."
        * any(row["P"] is not None for row in _rows(results)),
    )


def applied_finding(results: Results) -> list[str]:
    """The headline is of the final model, or else of the first."""
    rows = _rows(results)
    first = next((row for row in rows if row["FINAL"]), rows[0])
    others = (_paragraph(row, results) for row in rows if row is not first)
    return [
        adjusted(
            re.sub(r"\b([Ii]t|the model)\b", lambda _: model_name(first), _verdict(first, results), count=1),
            results,
        ),
        f"It has {_facts(first)}.",
        *others,
        *_cautions(results),
    ]


def applied_paragraphs(results: Results) -> list[str]:
    """One for each model, and any caution."""
    return [*(_paragraph(row, results) for row in _rows(results)), *_cautions(results)]


def applied_summary(results: Results) -> str:
    wrapper = textwrap.TextWrapper(79, break_long_words=False, break_on_hyphens=False)
    return "".join(f"\n{wrapper.fill(paragraph)}\n" for paragraph in applied_paragraphs(results))


def _cautions(results: Results) -> list[str]:
    facts, n_models, cautions = results["replication"], len(_rows(results)), []
    if facts["fresh"] and facts["shared"]:
        cautions.append(
            f"The search had the IDs of {facts['shared']} of these people. Unless they are others of the "
            "same name, nothing above is valid: leave them out, by giving the search's .mdr.folds file to "
            "--remove."
        )
    if facts["lacking"]:
        cautions.append(
            f"Unlike the search, this is not adjusted for {listed(facts['lacking'])}, which may explain it."
        )
    if n_models > 1:
        cautions.append(
            f"No p-value is corrected for trying {n_models} models: judge by one, chosen beforehand."
        )
    return cautions


def _paragraph(row: Row, results: Results) -> str:
    mark = " (final)" if row["FINAL"] else " (hit)" * row["HIT"]
    return f"Order {row['ORDER']}{mark}, {model_name(row)}: {_facts(row)}. {_verdict(row, results)}"


def _facts(row: Row) -> str:
    def shown(column: str) -> str:
        return format_value(row.get(column), 3)

    facts = [f"accuracy {row['ACC']:.1%}"]
    for name, column, prefix in (
        ("odds ratio", "OR", ""),
        ("adjusted odds ratio", "ADJ_OR", "ADJ_"),
        ("hazard ratio", "HR", "HR_"),
        ("mean difference", "BETA", "BETA_"),
    ):
        if row.get(column) is not None:
            facts.append(
                f"{name} {shown(column)} (95% CI {shown(prefix + 'L95')} to {shown(prefix + 'U95')})"
            )
    return ", ".join(facts + [f"{column} = {shown(column)}" for column in ("P", "P_INT")[: row["ORDER"]]])


def _verdict(row: Row, results: Results) -> str:
    if not results["replication"]["fresh"]:
        verdict = "This is no replication: the cell counts show that the model was found in these people."
    elif row["P"] is None:
        verdict = "It is untested: P needs replicates (--mperm), and people in two of the model's classes."
    elif not significant(row["P"]):
        verdict = "It does not replicate."
    elif significant(row["P_INT"]) and row["LOCAL"]:
        verdict = "It replicates as a local effect, which may be one haplotype's."
    elif significant(row["P_INT"]):
        verdict = f"It replicates, with evidence of interaction {kind_of(results).scale}."
    elif results["study"]["interaction"]:
        verdict = f"It replicates beyond the main effects, but {unconfirmed_term(row)}."
    elif row["ORDER"] > 1 and row["P_INT"] is None:
        verdict = f"It replicates as association; {unconfirmed_term(row)}."
    else:
        verdict = "It replicates as association, with no evidence of interaction."
    if results["replication"]["shared"] and verdict.startswith("It replicates"):
        verdict = f"If none of these people were in the search, i{verdict[1:]}"
    return verdict
