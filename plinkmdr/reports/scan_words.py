"""A scan's finding, and the paragraph for a paper's methods."""

from plinkmdr.base.wording import listed
from plinkmdr.reports.finding import closing_text, model_name, some_models, with_p
from plinkmdr.reports.methods import (
    adjusted,
    adjustment,
    count,
    dosage_sentence,
    effects_sentence,
    exclusions_sentence,
    filter_sentence,
    kind_of,
    relatives_sentence,
    sample,
)
from plinkmdr.reports.scan_json import NAMED
from plinkmdr.reports.schema import Results
from plinkmdr.reports.tables import format_briefly


def scan_finding(results: Results) -> list[str]:
    """A headline, and then the sentences that support and qualify it."""
    facts, hits, scale = results["pairs"], results["hits"], kind_of(results).scale
    interacting, local = (
        [hit for hit in hits if hit["EVIDENCE"] == name] for name in ("interaction", "local")
    )
    tested, sentences = count(facts["tested"], "pair"), []
    if interacting:
        headline = f"Evidence of interaction: {with_p(interacting[0], 'P_INT')}."
        clumps = count(facts["significant"]["interaction"], "clump")
        sentences.append(
            f"Among {tested}, there is an interaction, {scale}, in {clumps}, led by "
            f"{some_models(interacting[:3], 'P_INT')}."
        )
    elif local:
        headline = f"Evidence of a local effect, which may be one haplotype's: {with_p(local[0], 'P_INT')}."
    else:
        headline = f"No evidence of interaction among {tested}."
        strongest = f" The strongest pair is {model_name(hits[0])}." if hits else ""
        sentences.append(
            f"No pair interacts beyond chance {scale}, though a small effect may have been missed.{strongest}"
        )
    if n_local := facts["significant"]["local"]:
        sentences.append(
            f"In {count(n_local, 'significant clump')}, the two variants lie close together or are in LD. "
            "Genotypes cannot tell whether they interact or mark a haplotype with an effect of its own."
        )
    if facts["level"] < 1:
        sentences.append(
            f"{count(facts['listed'], 'pair')} passed a p-value of {facts['level']:.3g} before correction, "
            f"where chance alone gives up to about {facts['level'] * facts['tested']:,.0f}."
        )
    if facts["unfitted"]:
        sentences.append(f"At least {facts['unfitted']:,} more passed the screen, and were not fitted.")
    return [
        adjusted(headline, results),
        *sentences,
        *["Replicate it in other people before you rely on it."] * bool(interacting),
    ]


def scan_methods(results: Results) -> str:
    study, options, anchors = results["study"], results["options"], results["pairs"]["anchors"]
    factors = count(study["variants"], "variant") + (
        f" and {listed(study['exposures'])}" if study["exposures"] else ""
    )
    which = (
        f", each of which held {'one of the listed factors' if anchors[NAMED:] else ' or '.join(anchors)},"
        if anchors
        else ""
    )
    sentences = [
        "We tested "
        f"{count(results['pairs']['tested'], 'pair')}{' across the given sets' if options['set'] else ''} "
        f"among {factors}{which} for interaction {kind_of(results).scale}, in {sample(results)}, with "
        f"plinkmdr {results['versions']['plinkmdr']}.",
        filter_sentence(options),
        exclusions_sentence(results),
        dosage_sentence(study, options),
        relatives_sentence(results),
        "Every pair was screened on its table of genotypes, and the strongest were tested by regression, on "
        "the people called at both, for the whole interaction term and for the product of allele counts, "
        "given both main effects.",
        f"Both steps were adjusted for {adjustment(results)}, and the regressions for their products with "
        "allele counts too."
        if adjustment(results)
        else None,
        "The two p-values were combined by a weighted harmonic mean, with Bonferroni correction for every "
        "pair (P_INT).",
        "Pairs within 1 Mb or in LD were conditioned on nearby variants, and not taken as evidence of "
        "interaction.",
        effects_sentence(results),
    ]
    return " ".join(filter(None, sentences))


def scan_summary(results: Results) -> str:
    """The leading clumps and the finding, for the terminal and the log."""
    columns = ["SNPS", "CHR", "BP", "PAIRS", "P_INT_RAW", "P_PROD_RAW", "P_INT", "EVIDENCE"]
    rows = [[format_briefly(hit[column], column) for column in columns] for hit in results["hits"][:5]]
    return closing_text([columns, *rows], scan_finding(results))
