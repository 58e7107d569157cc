"""Who is kept, and what the sample tables say about them."""

import logging
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from functools import partial

import numpy as np

from plinkmdr.base.errors import InputError, NoSamplesError
from plinkmdr.base.records import Samples
from plinkmdr.base.wording import counted
from plinkmdr.cohort.exposures import Measured, read_exposure
from plinkmdr.cohort.flow import Step, step
from plinkmdr.cohort.relatives import connected_families
from plinkmdr.cohort.settings import Loading, SampleTables
from plinkmdr.outcomes import read_phenotype
from plinkmdr.outcomes.base import Coding, Phenotype
from plinkmdr.outcomes.status import Status
from plinkmdr.readers import cells
from plinkmdr.readers.cells import Labels, MissingCode
from plinkmdr.readers.inputs import named_inputs
from plinkmdr.readers.rows import OUTCOME_NAME, key
from plinkmdr.readers.tables import Column, TableSource, open_table, read_column, read_columns, read_ids

log = logging.getLogger(__name__)

OWN_NAME = "the phenotype"
MAX_COVARIATE_LEVELS = 200
_WITH_UNIT = re.compile(r"[^\w ]*[\d.,]+( \D\S*|[^\d ]{2,}|[%my])?")  # 71 kg, 71kg, 12% or $5


@dataclass(frozen=True)
class People:
    """Arrays are over the people whom `kept` selects, in the order of the genotype input."""

    kept: np.ndarray  # bool[sample of the input]
    phenotype: Phenotype | None  # None if a store is made that has no need of it
    covariates: dict[str, np.ndarray | Labels] = field(default_factory=dict)
    exposures: dict[str, Labels | Measured] = field(default_factory=dict)
    groups: dict[str, Labels] = field(default_factory=dict)  # by option: "within", "matched", "folds"
    family: np.ndarray | None = None  # int[sample], of --kinship
    flow: tuple[Step, ...] = ()
    outcome_name: str | None = None  # None for the genotype files' own


def is_founder(samples: Samples) -> np.ndarray:
    return (samples.father == "0") & (samples.mother == "0")


def table_of(samples: Samples, tables: SampleTables, option: str) -> TableSource | None:
    table = getattr(tables, option)
    if isinstance(table, str) and tables.sheet:
        return open_table(table, tables.sheet)
    return table(samples) if callable(table) else table


def outcome_columns(samples: Samples, settings: Loading, names: tuple[str, ...]) -> Iterator[Column]:
    """Those that are named, in the table's order; or all, but for sex and the times of --survival."""
    table, tables = table_of(samples, settings.tables, "pheno"), settings.tables
    others = () if names else ("SEX", "FATHER", "MOTHER", "MISSING", key(tables.survival or ""))
    columns = read_columns(own_table(settings) if table is None else table, "--pheno", samples, names)
    return (column for column in columns if key(column.name) not in others)


def read_people(samples: Samples, settings: Loading, *, for_store: bool = False) -> People:
    tables = settings.tables

    source = partial(table_of, samples, tables)
    kept, flow = _select(
        samples,
        source("keep"),
        source("remove"),
        settings,
        lambda: _status(samples, source, settings, for_store),
    )
    phenotype = outcome = None
    if not for_store or tables.recodes_phenotype or settings.filters.hwe is not None:
        outcome = _phenotype_column(samples, source("pheno"), settings)
        coding = _coding(outcome := outcome[kept], settings)
        if tables.survival:
            time = _phenotype_column(samples, source("time"), settings, tables.survival)[kept]
            coding = replace(coding, time=time)
        phenotype = read_phenotype(outcome, coding)
    if for_store or outcome is None or phenotype is None:
        return People(kept, phenotype)
    family = connected_families(samples, kept, tables.kinship)[kept] if tables.kinship else None
    people = People(
        kept,
        phenotype,
        family=family,
        flow=flow,
        outcome_name=None if outcome.name == OWN_NAME else outcome.name,
    )
    # 0 may stand for an unknown status, but in any other column it is a value.
    missing = tables.coding.missing
    missing = MissingCode() if cells.as_number(missing.text or "") == 0 else missing

    def predictors(option: str, names: tuple[str, ...]) -> Iterator[Column]:
        if (table := source(option)) is None:
            return
        read, shared = partial(read_columns, table, f"--{option}", samples, names), settings.shared
        columns = (column[kept] for column in (shared.predictors(option, read) if shared else read()))
        if tables.survival and not names:
            columns = (column for column in columns if key(column.name) != key(tables.survival))
        others = (c for c in columns if not _is_outcome(c, outcome, phenotype, f"--{option}", bool(names)))
        if (first := next(others, None)) is None:
            raise InputError(
                f"--{option}: the table's only column of values is the outcome. Leave the flag out."
            )
        yield first
        yield from others

    for column in predictors("covar", tables.covar_name):
        people.covariates[column.name] = _covariate(column, missing, tables)
    for name in (*tables.covar_categorical, *tables.covar_numeric):
        if key(name) not in map(key, people.covariates):
            raise InputError(f"{name} is not among the covariates, which are {', '.join(people.covariates)}.")
    for column in predictors("env", tables.env_name):
        if (name := cells.one_field(column.name)) in people.exposures:
            raise InputError(f"{column.source} has two columns that reports would call {name}. Rename one.")
        people.exposures[name] = exposure = read_exposure(
            column, missing, tables.env_bins, tables.cuts.get(name, ())
        )
        _check_has_values(column, isinstance(exposure, Measured) or bool(exposure.names))
    for option, which, usual, read in (
        ("within", tables.within_name, "CLUSTER", cells.text_labels),
        ("matched", tables.matched_name, "SET", cells.text_labels),
        ("folds", None, "FOLD", _folds),
    ):
        if (table := source(option)) is not None:
            column = read_column(table, f"--{option}", samples, which, usual=usual)[kept]
            people.groups[option] = found = read(column, missing)
            _check_has_values(column, bool(found.names))
            log.info("--%s: %s has %s.", option, column.name, counted(len(found.names), "value"))
    return people


def _select(
    samples: Samples,
    keep: TableSource | None,
    remove: TableSource | None,
    settings: Loading,
    status: Callable[[], np.ndarray],
) -> tuple[np.ndarray, tuple[Step, ...]]:
    kept, flow = np.ones(len(samples), bool), list[Step]()

    def narrow(flag: str, allowed: np.ndarray) -> None:
        flow.extend(step(f"do not pass {flag}", kept & ~allowed))
        kept[~allowed] = False
        if not kept.any():
            raise NoSamplesError(f"Nobody is left after {flag}.")
        log.info("%s: %s remaining.", flag, counted(kept.sum(), "person"))

    if keep is not None:
        narrow("--keep", read_ids(keep, "--keep", samples))
    if remove is not None:
        narrow("--remove", ~read_ids(remove, "--remove", samples, may_match_none=True))
    tables = settings.tables
    if tables.filter_cases or tables.filter_controls:
        narrow(
            "--filter-cases" if tables.filter_cases else "--filter-controls", status() == tables.filter_cases
        )
    if tables.filter_males or tables.filter_females:
        narrow(
            "--filter-males" if tables.filter_males else "--filter-females",
            samples.sex == 1 + tables.filter_females,
        )
    if tables.filter_founders:
        narrow("--filter-founders", is_founder(samples))
    return kept, tuple(flow)


def _status(
    samples: Samples, source: Callable[[str], TableSource | None], settings: Loading, for_store: bool
) -> np.ndarray:
    """Of --filter-cases. A search's own outcome would leave one class, so it takes the genotype files'."""
    column = (
        _phenotype_column(samples, source("pheno"), settings) if for_store else _own_column(samples, settings)
    )
    coding = settings.tables.coding
    if not for_store:
        coding = replace(
            coding, case=None, multiclass=False, ordinal=False, one=coding.one and "2" not in column.text
        )
    found = read_phenotype(column, coding)
    if not isinstance(found.kind, Status) or not len(found.known):
        raise InputError(
            f"--filter-cases and --filter-controls need a case-control status, and {column.source} has none. "
            "List the people for --keep."
        )
    return found.values


def _phenotype_column(
    samples: Samples, table: TableSource | None, settings: Loading, time: str | None = None
) -> Column:
    tables = settings.tables
    which = time or tables.pheno_name or tables.mpheno
    if table is None and not which:
        return _own_column(samples, settings)
    if settings.shared is not None and not time:
        column = settings.shared.outcome(str(which))
    else:
        flag = "--survival" if time else "--pheno"
        column = read_column(own_table(settings) if table is None else table, flag, samples, which)
    log.info("--survival: the time is %s." if time else "--pheno: the outcome is %s.", column.name)
    return column


def own_table(settings: Loading) -> str:
    """The genotypes' own table of people, whose columns --pheno-name may choose from."""
    return settings.reading.psam or settings.reading.sample or named_inputs(settings.reading)[0].paths[2]


def _own_column(samples: Samples, settings: Loading) -> Column:
    reading = settings.reading
    prefixed = ((reading.bfile, ".fam"), (reading.pfile, ".psam"), (reading.file, ".ped"))
    pedigrees = [reading.fam, reading.psam, *(prefix and prefix + end for prefix, end in prefixed)]
    others = [reading.sample, reading.mdr_file, reading.store]
    source = next(filter(None, pedigrees + others), "The genotype data")
    return Column(
        source,
        OWN_NAME,
        samples.phenotype,
        samples.iid,
        np.zeros(len(samples), int),
        in_pedigree=any(pedigrees),
    )


def _coding(outcome: Column, settings: Loading) -> Coding:
    """In a spreadsheet a status of 0 and 1 needs no --1, since PLINK's reading would leave no cases."""
    coding, sheet = settings.tables.coding, settings.reading.spreadsheet
    if sheet is None or "--pheno" not in sheet.uses or coding.case or coding.multiclass or coding.ordinal:
        return coding
    values = cells.numbers(outcome, coding.missing)
    zero_and_one = values is not None and set(values[~np.isnan(values)]) == {0, 1}
    return replace(coding, one=True) if zero_and_one else coding


def _is_outcome(column: Column, outcome: Column, phenotype: Phenotype, flag: str, named: bool) -> bool:
    """Whether a covariate or an exposure is the outcome itself. Refuses one that may be a copy of it."""
    for people in slice(1000), slice(None):  # the first few clear nearly every column
        both = ~np.isnan(phenotype.values[people]) & (column.text[people] != "")
        text, values = column.text[people][both].tolist(), phenotype.values[people][both].tolist()
        same = text == outcome.text[people][both].tolist()
        if not same and not phenotype.kind.continuous:  # it may code the same classes in another way
            same = len(set(text)) == len(set(values)) == len(set(zip(text, values, strict=True)))
        if not same:
            return False
    if len(set(values)) < 2:
        return False
    own = key(column.name) == key(outcome.name) or bool(OUTCOME_NAME.fullmatch(key(column.name)))
    own |= column.source == outcome.source and column.name[-1:].isdigit() and key(outcome.name)[:5] == "PHENO"
    if own and not named:
        log.info("%s: %s is the outcome, and is left out.", flag, column.name)
    elif own or not named:
        raise InputError(
            f"{column.source}: {column.name} is the same as the outcome. Choose others with {flag}-name."
        )
    return own


def _check_has_values(column: Column, has_values: bool) -> None:
    if not has_values:
        raise InputError(f"{column.source}: {column.name} is missing for everyone. Choose other columns.")


def _covariate(column: Column, missing: MissingCode, tables: SampleTables) -> np.ndarray | Labels:
    categorical, numeric = (
        key(column.name) in map(key, n) for n in (tables.covar_categorical, tables.covar_numeric)
    )
    values = cells.numbers(column, missing)
    if numeric and (categorical or values is None):
        raise InputError(f"{column.source}: {column.name} is categorical, so --covar-numeric cannot name it.")
    if values is not None:
        _check_has_values(column, not np.isnan(values).all())
        if not categorical:
            cells.check_codes(column, values, missing)
            if numeric or not _are_labels(values[~np.isnan(values)]):
                return values
            log.info(
                "--covar: %s has few whole numbers, so they are labels (see --covar-numeric).", column.name
            )
    found = cells.text_labels(column, missing) if values is None else cells.number_labels(values)
    measured = (
        values is None and len(found.names) > cells.FEW_LABELS and all(map(_WITH_UNIT.fullmatch, found.names))
    )
    if measured or len(found.names) > MAX_COVARIATE_LEVELS:
        raise InputError(
            f"{column.cite(found.names[0])}, one of {len(found.names)} values that are not numbers. Remove "
            f"units, use at most {MAX_COVARIATE_LEVELS} labels, or choose columns with --covar-name."
        )
    return found


def _are_labels(values: np.ndarray) -> bool:
    """Centres and batches are often numbered. Two values are one term, as labels or as numbers."""
    most = max(10, min(100, len(values) / 200))
    return bool((values == values.round()).all()) and 2 < len(np.unique(values)) <= most


def _folds(column: Column, missing: MissingCode) -> Labels:
    values = cells.numbers(column, missing)
    if values is None or (values[~np.isnan(values)] % 1).any():
        raise InputError(f"{column.source}: {column.name} must hold whole numbers, each person's fold.")
    return cells.number_labels(values)
