"""A function for each job of the command. Options have their flags' names, with _ for -."""

import logging
import os
import warnings
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, nullcontext
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike

from plinkmdr import analysis
from plinkmdr.api.arguments import IN_MEMORY, check_names, read_arguments
from plinkmdr.api.results import SearchResult, Study, Tables
from plinkmdr.errors import PlinkMdrWarning, UsageError
from plinkmdr.reports.log import listening
from plinkmdr.reports.outputs import claim
from plinkmdr.reports.schema import read_results
from plinkmdr.values import choice

Path = str | os.PathLike[str]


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
    out: Path | None = None,
    **options: Any,
) -> SearchResult:
    """Search for the models that best predict the outcome, and test them.

    `genotypes` is samples x variants, of 0, 1 and 2, with nan, -1, -9 or pd.NA for a missing call: an array,
    a data frame, or pandas-plink's DataArray. `samples` and `variants` may name its rows and columns.
    Or leave it out and name a file, as in `search(bfile="study", order=2)`.

    `outcome` is 1 or True for a case and 0 or False for a control, or else as in a --pheno file.
    Each of pheno, covar, env, within, matched, folds, keep and remove takes a file, or data in memory.

    Only with `out` are files written, and can a long search resume.
    """
    with warning_caller():
        if options.get("parallel") is not None:
            raise UsageError("A piece has no result of its own: use search_piece, and then merge.")
        checked, held = read_arguments(genotypes, outcome, options, out=out)
        if out is None:
            cohort, design, log = analysis.prepare(checked, held)
            return SearchResult(analysis.analyse_design(cohort, design, checked, log))
        result = analysis.run(checked, held)
        assert result is not None
        return SearchResult(result)


def search_piece(piece: int, pieces: int, *, out: Path, **options: Any) -> None:
    """Run one piece, counted from 1, of a search of files, as --parallel does. `merge` joins them."""
    with warning_caller():
        analysis.run(*read_arguments(None, None, options | {"parallel": (piece, pieces)}, out=out))


def merge(
    out: Path, *, threads: int | None = None, memory: int | None = None, no_html: bool | None = None
) -> SearchResult:
    """Write the reports from a search's pieces. For that time, the process works in the pieces' folder."""
    from plinkmdr import merging

    given = {"threads": threads, "memory": memory, "no_html": no_html}
    with warning_caller():
        return SearchResult(
            merging.merge(os.fspath(out), **{k: v for k, v in given.items() if v is not None})
        )


def apply_models(
    models: SearchResult | Path,
    genotypes: ArrayLike | None = None,
    outcome: ArrayLike | None = None,
    *,
    out: Path | None = None,
    **options: Any,
) -> Tables:
    """Test the best models of a search, or of an OUT.mdr.json, on other people, given as for `search`.

    The tables are apply, cells, snps and risk.
    """
    from plinkmdr import apply
    from plinkmdr.reports.replication import write_replication

    with warning_caller():
        source = IN_MEMORY if isinstance(models, SearchResult) else models
        checked, held = read_arguments(genotypes, outcome, options, out=out, apply=source)
        with nullcontext() if out is None else claim(checked):
            results = models.json if isinstance(models, SearchResult) else read_results(os.fspath(models))
            replication = apply.apply_models(results, checked, held)
            if out is not None:
                write_replication(checked.out, replication)
        return Tables(replication.tables, replication.finding)


def make_store(
    genotypes: ArrayLike | None = None, outcome: ArrayLike | None = None, *, out: Path, **options: Any
) -> None:
    """Write the filtered genotypes, given as for `search`, to OUT.h5."""
    with warning_caller():
        analysis.run(*read_arguments(genotypes, outcome, options, out=out, make_store=True))


def tucc(
    genotypes: ArrayLike | None = None, outcome: ArrayLike | None = None, *, out: Path, **options: Any
) -> None:
    """Write affected children and their pseudo-controls to OUT.tucc.bed, .bim and .fam."""
    with warning_caller():
        analysis.run(*read_arguments(genotypes, outcome, options, out=out, tucc=True))


def report(
    results: Path, *, figures: Iterable[Literal["svg", "pdf", "png"]] = (), out: Path | None = None
) -> None:
    """Redraw OUT.mdr.html from OUT.mdr.json, and export its figures."""
    from plinkmdr.reports.page import redraw

    known = choice("svg", "pdf", "png")
    try:
        kinds = [known.convert(kind) for kind in ([figures] if isinstance(figures, str) else figures)]
    except ValueError:
        raise UsageError(f"figures= takes {known.wanted}, not {figures!r}.") from None
    redraw(os.fspath(results), None if out is None else os.fspath(out), kinds)


def simulate(*, out: Path | None = None, **options: Any) -> Study:
    """Simulate a study with a known answer, as `plinkmdr simulate` does."""
    from plinkmdr.simulation import commands, jobs

    with warning_caller():
        given = _parameters(commands.simulate, options | {"out": out})
        cohort, causal, model = (jobs.make_study if out is None else jobs.run_simulate)(given)

    def table(names: str, columns: list[Any]) -> dict[str, list[Any]]:
        return {name: column.tolist() for name, column in zip(names.split(), columns, strict=False)}

    return Study(
        genotypes=cohort.calls.T,
        outcome=cohort.outcome,
        samples=table("FID IID PAT MAT SEX", cohort.samples.columns),
        variants=table("CHR SNP BP A1 A2", cohort.variants.columns),
        causal=causal,
        penetrance=model.penetrance if model else None,
    )


def power(*, out: Path | None = None, **options: Any) -> Tables:
    """Estimate power and false positives by simulation, as `plinkmdr power` does. The table is power."""
    from plinkmdr.simulation import commands, jobs

    if isinstance(orders := options.get("search_order"), tuple | list):
        options["search_order"] = "-".join(map(str, orders))
    with warning_caller():
        given = _parameters(commands.power, options | {"out": out})
        return Tables({"power": (jobs.make_power_table if out is None else jobs.run_power)(given)})


def _parameters(subcommand: Callable[..., None], options: dict[str, Any]) -> dict[str, Any]:
    """Every parameter of a subcommand, by the defaults and checks that its command line has."""
    import typer

    app = typer.Typer(add_completion=False)
    app.command()(subcommand)
    command = typer.main.get_command(app)
    known = {str(parameter.name): parameter for parameter in command.params}
    check_names(options, known)

    def words(name: str, value: Any) -> str | list[str]:
        if not known[name].multiple and known[name].nargs == 1:
            return str(value)
        return list(map(str, np.atleast_1d(value)))

    given = {name: words(name, value) for name, value in options.items() if value is not None}
    try:
        return command.make_context(subcommand.__name__, [], default_map=given).params
    except typer.TyperException as error:
        raise UsageError(error.format_message()) from None
