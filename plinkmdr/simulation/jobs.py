"""The work of `plinkmdr simulate` and `plinkmdr power`, given their parameters by name."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from plinkmdr import files
from plinkmdr.cohort.record import Cohort
from plinkmdr.errors import UsageError
from plinkmdr.jobs.prefix import Recorded, claim
from plinkmdr.options import Options, flag_name
from plinkmdr.readers.fileset import bed_files, bgzip, fam_text, vcf_text
from plinkmdr.reports.progress import progress_bar
from plinkmdr.reports.tables import format_table
from plinkmdr.simulation.model_file import format_model, read_model
from plinkmdr.simulation.penetrance import DiseaseModel, random_model
from plinkmdr.simulation.study import simulate
from plinkmdr.values import NAMES, ORDERS, Value, whole

logger = logging.getLogger(__name__)

Given = dict[str, Any]
Table = dict[str, list[Any]]
DEFAULT_MAF, DEFAULT_ORDER, DEFAULT_HERITABILITY = 0.2, 2, 0.05
NOISE = ("genotyping_error", "missing", "phenocopies", "heterogeneity")


def make_study(given: Given) -> tuple[Cohort, list[tuple[str, ...]], DiseaseModel | None]:
    """The study, each set of its causal variants, and its model."""
    model, (size,) = _model(given), _sizes(given, [500])
    cohort, causal = simulate(model, **size, **_study(given), seed=given["seed"])
    names = [tuple(cohort.variants.id[list(indices)]) for indices in causal]
    logger.info("%s variants simulated for %s.", f"{len(cohort.variants):,}", _describe(size))
    logger.info("Causal variants: %s.", " and ".join(map("|".join, names)) or "none")
    return cohort, names, model


def run_simulate(given: Given) -> tuple[Cohort, list[tuple[str, ...]], DiseaseModel | None]:
    out = given["out"]
    suffixes = [".truth", ".bed", ".bim", ".fam", ".vcf.gz", ".penetrance"]
    with _claimed(given, "simulate", out, suffixes) as outputs:
        cohort, names, model = make_study(given)
        genotypes = (cohort.samples, cohort.variants, cohort.calls)
        contents: dict[str, str | bytes] = {
            out + ".truth": "".join(f"{n}\n" for group in names for n in group)
        }
        if given["format"] != "vcf":
            contents |= bed_files(out, *genotypes)
        if given["format"] != "bed":
            contents |= {out + ".vcf.gz": bgzip(vcf_text(*genotypes)), out + ".fam": fam_text(cohort.samples)}
        if model and out + ".penetrance" in outputs.paths:
            contents[out + ".penetrance"] = format_model(model)
        outputs.replace(contents)
        logger.info("Written to %s.", " + ".join(contents))
    return cohort, names, model


def make_power_table(given: Given) -> Table:
    return _estimate(given, *_plan(given))


def run_power(given: Given) -> Table:
    from plinkmdr.simulation.plot import plot_power
    from plinkmdr.simulation.power import RATES

    out = given["out"] + ".power"
    with _claimed(given, "power", out, ["", ".png", ".penetrance"]) as outputs:
        model, sizes, options = _plan(given)
        search = (
            f"{given['variants']} variants, orders {options.order[0]} to {options.order[1]}, "
            f"{options.mperm:,} replicates, alpha {given['alpha']:g}, {given['datasets']:,} data sets a size"
        )
        logger.info("Analysing %s, and as many null ones.", search)
        noise = ", ".join(f"{name.replace('_', ' ')} {given[name]:g}" for name in NOISE if given[name])
        title = "\n".join(filter(None, [_summary(model), noise.capitalize(), search]))
        table = _estimate(given, model, sizes, options)
        contents: dict[str, str | bytes] = {
            out: format_table(table),
            out + ".png": plot_power(table, given["alpha"], title),
        }
        if out + ".penetrance" in outputs.paths:
            contents[out + ".penetrance"] = format_model(model)
        outputs.replace(contents)
        for row, size in enumerate(sizes):
            logger.info("\n%s:", _describe(size))
            for name, meaning in RATES.items():
                rate, low, high = (100 * table[name + end][row] for end in ("", "_L95", "_U95"))
                logger.info("  %-26s%5.1f%%  (95%% interval %.1f to %.1f)", meaning, rate, low, high)
        logger.info("\nWritten to %s.", " + ".join(contents))
    return table


def _plan(given: Given) -> tuple[DiseaseModel, list[dict[str, int]], Options]:
    model, sizes = _model(given), _sizes(given, [100, 200, 400, 800])
    if model is None:
        raise UsageError("Power needs a --heritability above 0. Null data are analysed in every run.")
    return model, sizes, _search(given, model)


def _estimate(given: Given, model: DiseaseModel, sizes: list[dict[str, int]], options: Options) -> Table:
    from plinkmdr.simulation.power import estimate_power

    with progress_bar("Analysing", given["silent"]) as progress:
        settings = {"datasets": given["datasets"], "alpha": given["alpha"], "study": _study(given)}
        return estimate_power(model, sizes, options, **settings, progress=progress)


@contextmanager
def _claimed(given: Given, job: str, prefix: str, suffixes: list[str]) -> Iterator[Recorded]:
    """A model that is read from the file that it would be written to stays as it is."""
    Options(out=given["out"])
    if files.same_file(given["penetrance"] or "", prefix + ".penetrance"):
        suffixes = [suffix for suffix in suffixes if suffix != ".penetrance"]
    outputs = Recorded(f"plinkmdr {job}", [prefix + suffix for suffix in suffixes])
    flags = [
        " ".join([flag_name(name), *map(str, _words(value))])
        for name, value in sorted(given.items())
        if value is not None and value is not False
    ]
    with claim(prefix, flags, outputs, filter(None, [given["penetrance"]])):
        yield outputs


def _words(value: Any) -> list[Any]:
    return [] if value is True else list(value) if isinstance(value, list | tuple) else [value]


def _model(given: Given) -> DiseaseModel | None:
    """The table that the flags name or describe, or None for null data."""
    maf = _or(given["maf"], DEFAULT_MAF)
    if given["penetrance"] is not None:
        for name in ("order", "heritability", "prevalence", "nested"):
            if given[name] is not None and given[name] is not False:
                raise UsageError(f"--{name} cannot be used with --penetrance: it is for a random model.")
        model = read_model(given["penetrance"], maf)
        if given["maf"] is not None and any(abs(other - maf) > 0.005 for other in model.mafs):
            logger.warning("The table's freq column sets the causal variants' MAF; --maf sets the others'.")
    elif given["heritability"] == 0:
        return None
    else:
        order = _or(given["order"], DEFAULT_ORDER)
        heritability = _or(given["heritability"], DEFAULT_HERITABILITY)
        rest = {"prevalence": given["prevalence"], "strict": not given["nested"], "seed": given["seed"]}
        model = random_model(order, maf, heritability, **rest)
    logger.info("%s.", _summary(model))
    return model


def _summary(model: DiseaseModel) -> str:
    mafs = ", ".join(dict.fromkeys(f"{maf:.3g}" for maf in model.mafs))
    return (
        f"Disease model of order {model.order}: MAF {mafs}, prevalence {model.prevalence:.3g}, "
        f"heritability {round(model.heritability, 12):.3g}"
    )


def _study(given: Given) -> Given:
    """The arguments of `simulate`, but for the model, the sample size and the seed."""
    if given["sibs"] is not None and not given["sibships"]:
        raise UsageError("--sibs needs --sibships.")
    study = {name: given[name] for name in ("variants", "sibs", *NOISE) if given[name] is not None}
    return study | {"maf": given["other_maf"] or _or(given["maf"], DEFAULT_MAF)}


def _sizes(given: Given, default_cases: list[int]) -> list[dict[str, int]]:
    """The counts that each sample size passes to `simulate`, which refuses a mix of designs."""
    lists = {
        name: [_convert(name, whole(1), word) for word in _convert(name, NAMES, given[name])]
        for name in ("cases", "controls", "trios", "sibships")
        if given[name]
    }
    if "trios" not in lists and "sibships" not in lists:
        cases = lists.get("cases", default_cases)
        lists = {"cases": cases, "controls": lists.get("controls", cases)}
    longest = max(map(len, lists.values()))
    if any(len(counts) not in (1, longest) for counts in lists.values()):
        raise UsageError(f"--{' and --'.join(lists)} need lists of one length, or a single number.")
    return [{name: counts[at % len(counts)] for name, counts in lists.items()} for at in range(longest)]


def _search(given: Given, model: DiseaseModel) -> Options:
    if given["pdt"] and not (given["trios"] or given["sibships"]):
        raise UsageError("--pdt needs --trios or --sibships.")
    return Options(
        order=_convert("search_order", ORDERS, _or(given["search_order"], (1, max(3, model.order)))),
        trios=bool(given["trios"]) and not given["pdt"],
        sib_pairs="all" if given["sibships"] and not given["pdt"] else None,
        **{name: given[name] for name in ("cv", "mperm", "pdt", "threads", "seed")},
    )


def _convert(name: str, kind: Value, value: Any) -> Any:
    try:
        return kind.convert(value)
    except ValueError:
        raise UsageError(f"{flag_name(name)} takes {kind.wanted}, not '{value}'.") from None


def _describe(size: dict[str, int]) -> str:
    return ", ".join(f"{count:,} {name}" for name, count in size.items())


def _or(value: Any, default: Any) -> Any:
    return default if value is None else value
