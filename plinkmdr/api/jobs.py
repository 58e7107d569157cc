"""A function for each job of the command. Options have their flags' names, with _ for -."""

import logging
import os
import warnings
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from typing import Any, Literal

from numpy.typing import ArrayLike

from plinkmdr.api.arguments import IN_MEMORY, check_names, read_arguments
from plinkmdr.api.results import Reported, ScanResult, SearchResult, Study, Tables
from plinkmdr.base.errors import PlinkMdrWarning, UsageError
from plinkmdr.base.wording import parts
from plinkmdr.jobs import apply as apply_job
from plinkmdr.jobs import describe as describe_job
from plinkmdr.jobs import make_store as make_store_job
from plinkmdr.jobs import merge as merge_job
from plinkmdr.jobs import meta as meta_job
from plinkmdr.jobs import phenos as phenos_job
from plinkmdr.jobs import scan as scan_job
from plinkmdr.jobs import search as search_job
from plinkmdr.jobs import simulate as simulate_job
from plinkmdr.jobs import tucc as tucc_job
from plinkmdr.jobs.log import listening
from plinkmdr.jobs.plan import Plan
from plinkmdr.jobs.sharing import Reports
from plinkmdr.jobs.subcommands import MergeOptions, MetaOptions, PowerOptions, ReportOptions, SimulateOptions
from plinkmdr.jobs.turns import Done
from plinkmdr.jobs.values import Declared
from plinkmdr.reports.reading import read_results

FileName = str | os.PathLike[str]
Named = Iterable[str] | Iterable[Iterable[str]]


@contextmanager
def warning_caller() -> Iterator[None]:
    """Issue the package's warnings, when the block ends, as from the line that called the API."""
    lines: list[tuple[str, int]] = []
    try:
        with listening(lambda text, level: lines.append((text, level))):
            yield
    finally:
        for text, level in lines:
            if level >= logging.WARNING:
                warnings.warn(text.removeprefix("Warning: "), PlinkMdrWarning, stacklevel=4)


def search(
    genotypes: ArrayLike | None = None,
    outcome: ArrayLike | None = None,
    *,
    out: FileName | None = None,
    **options: Any,
) -> SearchResult:
    """Search for the models that best predict the outcome, and test them.

    Give the genotypes in memory, or name a file, as in `search(bfile="study", order=2)`.

    Args:
        genotypes: An array or a data frame with a row for each person and a column for each variant. A call
            counts one allele (0, 1 or 2), or is text such as `A/G`. A missing call is nan, None, pd.NA, -1,
            -9, -127 or masked. Dosages and -1/0/1 coding are refused. The array of pandas-plink's
            `read_plink1_bin` brings its own IDs and status; if you read it with `ref="a0"`, pass that too.
        outcome: 1 or True for a case, and 0 or False for a control; or PLINK's 2 and 1; or a trait; or
            labels, with `case` or `multiclass`. nan and -9 are unknown.
        out: The prefix of the files to write. Without it nothing is written, and a search cannot resume.
        **options: Any flag of the command, with `_` for `-`. Those below take data in memory too.

    Other Parameters:
        variants (list or table): The variants' names, or a table with SNP and any of CHR, BP, A1 (the
            counted allele) and A2. By default they are a frame's columns, or SNP1, SNP2 and so on.
        samples (list or table): The people's IDs, or a table with IID and any of FID, PAT, MAT and SEX,
            which family designs need. By default they are a frame's index, or P0000001 and so on.
        pheno (file or table): The outcome's table: a file, a frame, a dict of columns, a matrix or a vector.
            Its cells mean what they do in a file, so a status of 0 and 1 needs `one=True`.
            `covar`, `env`, `within`, `matched` and `folds` take the same forms.
        survival (name or vector): The times of follow-up, or the name of their column in `pheno`.
        keep (file or list or table): The people to keep, as a file, a list of IIDs or a table with IID.
            `remove` takes the same forms.
    """
    with warning_caller():
        if options.get("parallel") is not None:
            raise UsageError("A piece has no result of its own: use search_piece, and then merge.")
        plan = read_arguments(genotypes, outcome, options, out=out)
        _one_outcome(plan)
        if plan.options.scan:
            raise UsageError("A scan has a function of its own: use plinkmdr.scan.")
        if plan.options.job == "describe":
            raise UsageError("Named models have a function of their own: use plinkmdr.describe.")
        finished = search_job.analyse(plan) if out is None else search_job.run(plan)
        assert finished is not None
        return SearchResult(finished)


def _one_outcome(plan: Plan) -> None:
    if plan.options.several_outcomes:
        raise UsageError("Several outcomes have a function of their own: use plinkmdr.search_outcomes.")


def search_outcomes(
    genotypes: ArrayLike | None = None, *, out: FileName | None = None, **options: Any
) -> tuple[Tables, dict[str, SearchResult | ScanResult]]:
    """Search several outcomes from one reading of the genotypes, or scan them with `scan=True`.

    They are the columns of `pheno` that `pheno_name` lists, or else all its columns. Returns the summary,
    whose table is phenos, and each outcome's own result by its name. The rest is as for `search`.
    """
    results: dict[str, SearchResult | ScanResult] = {}

    def keep(name: str, done: Done) -> None:
        results[name] = _result(done)

    with warning_caller():
        plan = read_arguments(
            genotypes, None, {"all_pheno": not options.get("pheno_name")} | options, out=out
        )
        if not plan.options.several_outcomes or plan.options.parallel:
            raise UsageError("search_outcomes takes several names in pheno_name=, or none, and no parallel=.")
        return Tables({"phenos": phenos_job.run(plan, writes=out is not None, each=keep)}), results


def scan(
    genotypes: ArrayLike | None = None,
    outcome: ArrayLike | None = None,
    *,
    listed: FileName | Iterable[str] | None = None,
    out: FileName | None = None,
    **options: Any,
) -> ScanResult:
    """Test every pair of a genome for interaction, with data given as for `search`.

    `listed` is a file or a list of variants and exposures, of which each pair must then have one.
    """
    with warning_caller():
        if options.get("parallel") is not None:
            raise UsageError(
                "A piece has no result of its own: use search_piece with scan=True, and then merge."
            )
        names = None if listed is None or isinstance(listed, str | os.PathLike) else list(map(str, listed))
        if names == []:
            raise UsageError("listed= is empty. Leave it out to scan all pairs.")
        given = {"scan_list": IN_MEMORY if names else listed} | options | {"scan": True}
        plan = replace(read_arguments(genotypes, outcome, given, out=out), listed=names)
        _one_outcome(plan)
        scanned = scan_job.analyse(plan) if out is None else scan_job.run(plan)
        assert scanned is not None
        return ScanResult(scanned)


def search_piece(piece: int, pieces: int, *, out: FileName, **options: Any) -> None:
    """Run one piece, counted from 1, of a search or a scan of files, as --parallel does, for `merge`."""
    with warning_caller():
        plan = read_arguments(None, None, options | {"parallel": (piece, pieces)}, out=out)
        job = phenos_job if plan.options.several_outcomes else scan_job if plan.options.scan else search_job
        job.run(plan)


def merge(
    out: FileName, *, threads: int | None = None, memory: int | None = None, no_html: bool | None = None
) -> SearchResult | ScanResult | Tables:
    """Write the reports from the pieces. For that time, the process works in the pieces' folder.

    Of several outcomes it returns the summary, whose table is phenos.
    """
    with warning_caller():
        options = MergeOptions(out=os.fspath(out), threads=threads, memory=memory, no_html=bool(no_html))
        finished = merge_job.run(options)
        return Tables({"phenos": finished}) if isinstance(finished, dict) else _result(finished)


def _result(done: Done) -> SearchResult | ScanResult:
    return ScanResult(done) if isinstance(done, scan_job.Scanned) else SearchResult(done)


def describe(
    genotypes: ArrayLike | None = None,
    outcome: ArrayLike | None = None,
    *,
    named: Named,
    out: FileName | None = None,
    **options: Any,
) -> Reported:
    """Estimate the effects of named models, with data given as for `search`, and no search or correction.

    `named` is a model, as in `["rs1", "smoke"]` or `"rs1|smoke"`; or a list of such lists.
    The tables are describe, effects, cells and snps.
    """
    with warning_caller():
        plan = read_arguments(genotypes, outcome, options, out=out, describe_list=IN_MEMORY)
        return Reported((describe_job.analyse if out is None else describe_job.run)(plan, _models(named)))


def _models(named: Named) -> list[list[str]]:
    """A list of which any name has a | is of models, as a report's column SNPS is."""
    items = [named] if isinstance(named, str) else list(named)
    if not items:
        raise UsageError("named= is empty. Give the factors of a model.")
    if all(isinstance(item, str) and "|" not in item for item in items):
        return [list(map(str, items))]
    return [parts(item) if isinstance(item, str) else list(map(str, item)) for item in items]


def apply_models(
    models: Reported | FileName,
    genotypes: ArrayLike | None = None,
    outcome: ArrayLike | None = None,
    *,
    named: Named | None = None,
    out: FileName | None = None,
    **options: Any,
) -> Reported:
    """Test the best models and hits of a result or an OUT.mdr.json on other people, given as for `search`.

    `named` chooses among all its listed models instead, as for `describe`.
    The tables are apply, cells, snps, risk and effects.
    """
    with warning_caller():
        source, results = (IN_MEMORY, models.json) if isinstance(models, Reported) else (models, None)
        plan = read_arguments(genotypes, outcome, options, out=out, apply=source)
        job = apply_job.apply_models if out is None else apply_job.run
        return Reported(job(plan, results, None if named is None else _models(named)))


def meta(
    cohorts: Iterable[Reported | FileName] | Mapping[str, Reported], *, out: FileName | None = None
) -> Reported:
    """Combine results of `apply_models`, or their OUT.mdr.apply.json files. A mapping names the cohorts.

    The tables are meta, effects and cohorts.
    """
    with warning_caller():
        given = list(
            cohorts.values()
            if isinstance(cohorts, Mapping)
            else [cohorts]
            if isinstance(cohorts, str)
            else cohorts
        )
        names = [
            f"cohort{n}" if isinstance(own, Reported) else os.fspath(own) for n, own in enumerate(given, 1)
        ]
        options = _declared(
            MetaOptions, {"results": list(cohorts) if isinstance(cohorts, Mapping) else names, "out": out}
        )
        read = [own.json if isinstance(own, Reported) else read_results(os.fspath(own)) for own in given]
        results = (meta_job.analyse if out is None else meta_job.run)(options, read)
        return Reported(Reports(meta_job.tables_of(results), results))


def make_store(
    genotypes: ArrayLike | None = None, outcome: ArrayLike | None = None, *, out: FileName, **options: Any
) -> None:
    """Write the filtered genotypes, given as for `search`, to OUT.h5."""
    with warning_caller():
        make_store_job.run(read_arguments(genotypes, outcome, options, out=out, make_store=True))


def tucc(
    genotypes: ArrayLike | None = None, outcome: ArrayLike | None = None, *, out: FileName, **options: Any
) -> None:
    """Write affected children and their pseudo-controls to OUT.tucc.bed, .bim and .fam."""
    with warning_caller():
        tucc_job.run(read_arguments(genotypes, outcome, options, out=out, tucc=True))


def report(
    results: FileName,
    *,
    figures: Iterable[Literal["svg", "pdf", "png"]] = (),
    xlsx: bool = False,
    out: FileName | None = None,
) -> None:
    """Redraw a page from its JSON, and export its figures and, with `xlsx`, its tables."""
    from plinkmdr.jobs.report import run  # which loads matplotlib

    run(_declared(ReportOptions, {"results": results, "figures": figures, "xlsx": xlsx, "out": out}))


def simulate(*, out: FileName | None = None, **options: Any) -> Study:
    """Simulate a study with a known answer, as `plinkmdr simulate` does."""
    with warning_caller():
        given = _declared(SimulateOptions, options | {"out": out})
        cohort, causal, model, tables = (simulate_job.make_study if out is None else simulate_job.run)(given)

    def table(names: str, columns: list[Any]) -> dict[str, list[Any]]:
        return {name: column.tolist() for name, column in zip(names.split(), columns, strict=False)}

    return Study(
        genotypes=cohort.calls.T,
        outcome=cohort.outcome,
        samples=table("FID IID PAT MAT SEX", cohort.samples.columns),
        variants=table("CHR SNP BP A1 A2", cohort.variants.columns),
        causal=causal,
        penetrance=model.penetrance if model else None,
        tables=tables,
    )


def power(*, out: FileName | None = None, **options: Any) -> Tables:
    """Estimate power and false positives by simulation, as `plinkmdr power` does. The table is power."""
    from plinkmdr.jobs.power import estimate_power, run

    with warning_caller():
        given = _declared(PowerOptions, options | {"out": out})
        return Tables({"power": estimate_power(given)[0] if out is None else run(given)})


def _declared[Job: Declared](kind: type[Job], options: dict[str, Any]) -> Job:
    check_names(options, kind.flags())
    return kind(**options)
