"""A paragraph for a paper's methods, which says what this run did and nothing that it did not."""

import re
from collections import Counter

from plinkmdr.base.wording import counted, listed
from plinkmdr.cohort.candidates import GWAS_LD_R2
from plinkmdr.design.samplings import sampling_for
from plinkmdr.engine.statistics import STATISTICS
from plinkmdr.outcomes import outcome_named
from plinkmdr.outcomes.base import Outcome
from plinkmdr.reports.masking import masking_note
from plinkmdr.reports.schema import Results

MISSING_CALLS = {
    "skip": "Each model was fitted to the rows with calls at all its factors. In its accuracy the other "
    "rows counted as a guess (half right, with two classes), which makes it lower than its cells imply.",
    "level": "A missing call was treated as a level of its own.",
    "impute": "Missing calls were drawn at random from the variant's called genotypes, blind to outcome.",
}
NAMED_COVARIATES = 5  # in a headline


def count(number: int, noun: str) -> str:
    return counted(number, noun, ",")


def kind_of(results: Results) -> Outcome:
    return outcome_named(results["outcome"], results["class_names"], results["study"].get("labels", ()))


def bars_of(results: Results) -> dict[str, str]:
    """The cells' columns that are drawn as bars, in the design's own words."""
    return sampling_for(results["options"]).bars(kind_of(results))


def sample(results: Results) -> str:
    """Who was analysed, as "340 cases and 1,238 controls"."""
    return sampling_for(results["options"]).sample(kind_of(results), results["study"])


def outcome_name(results: Results) -> str:
    """The user's name for it, if there is one."""
    if "study" not in results:
        return results["outcome_name"]
    unnamed = {
        "binary": "case-control status",
        "quantitative": "quantitative trait",
        "survival": "time to event",
        "ordinal": "ordered grades",
    }
    named = results["study"].get("outcome_name") or results["options"].get("pheno_name")
    named = None if named == "OUTCOME" else named  # as the Python API calls a bare vector
    return str(named or unnamed.get(results["outcome"], f"{results['outcome']} outcome"))


def covariate_names(study: dict, *, levels: bool = True) -> list[str]:
    """With a categorical one's indicators as "country (10 levels)"."""
    terms = Counter(term.partition("=")[0] for term in study["covariates"])
    return [
        f"{name} ({n + 1} levels)" if levels and name not in study["covariates"] else name
        for name, n in terms.items()
    ]


def adjustment(results: Results, *, briefly: bool = False) -> str:
    """Completes "adjusted for ...", or is empty."""
    names = covariate_names(results["study"], levels=not briefly)
    names = [count(len(names), "covariate")] if briefly and names[NAMED_COVARIATES:] else names
    names += ["clusters"] * ("clusters" in results["study"]["design"])
    return listed(names) if names else ""


def adjusted(headline: str, results: Results) -> str:
    words = adjustment(results, briefly=True)
    return f"{headline.removesuffix('.')}, adjusted for {words}." if words else headline


def accuracy_note(results: Results) -> str:
    if results["study"].get("counts_people", True):
        return "A row that lacks a call counts as a guess." * (results["options"]["missing_geno"] == "skip")
    return (
        "An accuracy here is not a share of people: it is the share of the residuals' total size that falls "
        "in a cell of the right sign, and 0.5 is chance."
    )


def exclusions_sentence(results: Results) -> str | None:
    """From the log's lines, so that a filter which removed nothing goes unsaid."""
    lines = (
        re.fullmatch(r"([1-9][\d,]* (?:person|people|variants?)) removed (.*)\.", line)
        for line in results["log"]
    )
    removed = [re.sub(r" \([^(]*--.*\)", "", " ".join(line.groups())) for line in lines if line]
    return f"We excluded {listed(removed)}." if removed else None


def effects_sentence(results: Results) -> str | None:
    study, words = results["study"], adjustment(results)
    if "measure" not in study:
        return masking_note(results)
    sentence = (
        f"Effects are {study['measure']}s from regression{f', adjusted for {words}' * bool(words)}, with 95% "
        "Wald intervals" + ", and with Firth's penalty for sparse cells" * study["ratio"] + "."
    )
    return f"{sentence} {masking_note(results)}".strip()


def methods(results: Results) -> str:
    study, options, models = results["study"], results["options"], results["models"]
    statistic = STATISTICS[sampling_for(options).statistic(kind_of(results))]
    factors = count(study["variants"], "variant")
    if study["exposures"]:
        factors += f" and {count(len(study['exposures']), 'exposure')} ({', '.join(study['exposures'])})"
    orders = " to ".join(map(str, dict.fromkeys([models[0]["order"], models[-1]["order"]])))
    sentences = [
        f"We applied multifactor dimensionality reduction (MDR), as implemented in plinkmdr "
        f"{results['versions']['plinkmdr']}, to {factors} in {sample(results)} (design: {study['design']}).",
        filter_sentence(options),
        exclusions_sentence(results),
        _candidates(options),
        f"We searched {count(sum(model['searched'] for model in models), 'model')} of order {orders}"
        + (f", each holding {listed(study['forced'])}" if study["forced"] else "")
        + (", as the given variant sets allowed" if options["set"] else "")
        + f", and ranked them by {statistic.words(results)}.",
        options["resample"] and f"The classes were evened out by {options['resample']}-sampling.",
        options["threshold"]
        and f"A cell was high risk at {options['threshold']:g} or more cases per control.",
        study["covariates"]
        and f"The outcome was adjusted by regression for {listed(covariate_names(study))}.",
        study["interaction"] and "The main effect of every factor was regressed out before the search.",
        dosage_sentence(study, options),
        options.get("kinship") and "Relatives shared a fold.",
        relatives_sentence(results),
        MISSING_CALLS[options["missing_geno"]],
        *_selection_and_tests(results),
        *(_two_tests(results) if "hits" in results else []),
        effects_sentence(results),
    ]
    return " ".join(filter(None, sentences))


def _two_tests(results: Results) -> list[str]:
    study, options, sentences = results["study"], results["options"], []
    if study["replicates"]:
        sentences.append(
            "Association was judged on the same replicates by a max(T) test (P_ASSOC) of each model's table "
            "of genotypes, its products of allele counts and its highest term."
        )
    if results["models"][-1]["order"] > 1:
        adjusted = study["covariates"] or options["within"]
        sentences.append(
            f"Interaction was judged {kind_of(results).scale} (P_INT): every model was screened, and the "
            "strongest were tested by regression for their highest term and for the product of their allele "
            "counts, given all lower "
            f"terms{', the covariates and their products with allele counts' if adjusted else ''}, with "
            "the two p-values combined by a weighted harmonic mean and Bonferroni correction for every model "
            "and order. Models with variants within 1 Mb or in LD were conditioned on nearby candidates, and "
            "not taken as evidence of interaction."
        )
    return sentences


def relatives_sentence(results: Results) -> str | None:
    if not results["options"].get("kinship"):
        return None
    fitted = kind_of(results).among_relatives
    return (
        f"Variances were summed by family{f', and interactions were tested by {fitted}' if fitted else ''}."
    )


def dosage_sentence(study: dict, options: dict) -> str | None:
    if options.get("hard_call_threshold") is not None:
        return (
            f"A dosage farther than {options['hard_call_threshold']:g} from a genotype was taken as missing."
        )
    return (
        study.get("dosages")
        and "Imputed variants were searched by their likeliest genotypes; the product test used dosages."
    )


def filter_sentence(options: dict) -> str | None:
    phrases = {
        "mind": "people with a missing rate above {:g}",
        "geno": "variants with a missing rate above {:g}",
        "hwe": "variants with a Hardy-Weinberg p-value below {:g}",
        "maf": "variants with a minor allele frequency below {:g}",
    }
    applied = [phrase.format(options[name]) for name, phrase in phrases.items() if options[name] is not None]
    if quality := options.get("mach_r2_filter"):
        applied.append(f"variants with an imputation r2 outside {quality[0]:g} to {quality[1]:g}")
    return f"The filters were set to remove {listed(applied)}." if applied else None


def _candidates(options: dict) -> str | None:
    r2 = GWAS_LD_R2 if options["ld_r2"] is None and options["gwas"] else options["ld_r2"]
    thinned = f"thinned for LD (r2 above {r2:g})" if r2 is not None and r2 < 1 else None
    if not options["gwas"]:
        return thinned and f"The variants were {thinned}."
    limit = f" at p <= {options['gwas_p']:g}" if options["gwas_p"] is not None else ""
    return f"The variants were the strongest hits of a GWAS{limit}{f', {thinned}' if thinned else ''}."


def _selection_and_tests(results: Results) -> list[str]:
    study, options = results["study"], results["options"]
    by_maxt = study["interaction"] or not study["folds"]
    scheme = "leave-one-out" if options["cv"] == "loo" else f"{study['folds']}-fold"
    sentences = [
        f"The best model of each order won the most folds of {scheme} cross-validation."
        if study["folds"]
        else "The best model of each order was the fittest on the whole data."
    ]
    if not by_maxt:
        sentences.append(
            "The final model was chosen by testing accuracy and cross-validation consistency, taking the "
            "lower order where they disagreed (Motsinger and Ritchie 2006)."
        )
    if not study["replicates"]:
        return [*sentences, "No permutation test was run."]
    kind, sampling = kind_of(results), sampling_for(options)
    regressed = kind.regressed or sampling.regressed or study["covariates"]
    made_by = (
        sampling.regressed_replicate or kind.regressed_replicate if regressed else sampling.replicate(options)
    )
    if study["interaction"]:
        projected = sampling.regressed_replicate or kind.wild_replicate
        projected += ", with each model's own main effects projected out of its cells"
        made_by = projected if "hits" in results else kind.regressed_replicate  # as a released file has it
    sentences.append(
        f"The whole search was repeated on {count(study['replicates'], 'null replicate')}, made by {made_by}"
        + (", with Besag-Clifford stopping" if options["perm"] else "")
        + f" (seed {options['seed']})."
    )
    maxt = "a max(T) test, which corrects for every model of every order searched."
    if by_maxt:
        return [*sentences, f"The final model had the highest standardised fitness, and was judged by {maxt}"]
    return [
        *sentences,
        "Testing accuracy was compared with that of the replicates' final models (the omnibus test of "
        f"Motsinger-Reif 2008), and whole-data fitness was judged by {maxt}",
    ]
