"""The two jobs of this stage: a cohort in memory, or a filtered store on disk."""

import logging
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

import numpy as np

from plinkmdr.base.errors import InputError, UsageError
from plinkmdr.base.records import Sites, Variants
from plinkmdr.base.wording import counted
from plinkmdr.cohort.counts import blank_impossible_calls, dosages_like, mach_r2, swap_alleles
from plinkmdr.cohort.exposures import Measured, levels_of
from plinkmdr.cohort.record import Cohort
from plinkmdr.cohort.selection import Selection, Selector
from plinkmdr.cohort.settings import Loading
from plinkmdr.cohort.size import check_size
from plinkmdr.cohort.stored import Stored
from plinkmdr.fitting.groups import number_groups
from plinkmdr.readers.cells import Labels
from plinkmdr.readers.importing import read_genotypes
from plinkmdr.store import write_store

log = logging.getLogger(__name__)


def load_cohort(settings: Loading, only: Sites | None = None) -> Cohort:
    """Read, filter and check every input.

    `only` replaces the choice of candidates, and keeps them even if monomorphic or on X, Y or MT.
    """
    with Selector(settings, only).select() as selection:
        return assemble(selection, settings)


@contextmanager
def open_cohort(settings: Loading) -> Iterator[Cohort]:
    """The same, but the calls stay in the store, which is open until the block ends."""
    with Selector(settings, lazy=True).select() as selection:
        yield assemble(selection, settings, lazy=True)


def write_filtered(settings: Loading, path: str) -> None:
    """A store. It keeps the input's order and alleles, monomorphic variants, and X, Y and MT."""
    selector, recodes = Selector(settings, for_store=True), settings.tables.recodes_phenotype
    if not (settings.narrows_after_import or recodes):
        with read_genotypes(settings.reading, settings.narrowing, keep=selector.keep) as source:
            return write_store(path, source.samples, source.blocks)
    with selector.select() as selection:
        samples, phenotype = selection.store.samples, selection.people.phenotype
        if phenotype is not None and recodes:
            samples = replace(samples, phenotype=phenotype.kind.as_text(phenotype.values))
        store, people = selection.store, np.flatnonzero(selection.analysed)
        blocks = map(store.block, store.in_parts(np.flatnonzero(selection.status.used)))
        write_store(path, samples[people], (block.of_people(people) for block in blocks))


def assemble(selection: Selection, settings: Loading, *, lazy: bool = False) -> Cohort:
    store, people = selection.store, selection.people
    assert people.phenotype is not None
    keys = list(map("\0".join, zip(store.samples.fid, store.samples.iid, strict=True)))
    order = np.array(sorted(np.flatnonzero(selection.analysed).tolist(), key=keys.__getitem__))
    phenotype, used = people.phenotype[order], np.flatnonzero(selection.status.used)
    samples = replace(store.samples[order], phenotype=phenotype.kind.as_text(phenotype.values))
    variants, swapped = _minor_first(selection)
    exposures = _exposures(people.exposures, order, variants.id[used])
    stored = Stored(store, variants, swapped, used, order, selection.counts.maf[used])
    levels = [exposure.code for exposure in exposures.values()]
    calls, dosages = (
        (stored.lazy_calls(levels), stored.lazy_dosages()) if lazy else _read(stored, levels, settings)
    )
    log.info("%s and %s pass filters and QC.", counted(len(used), "variant"), counted(len(order), "person"))
    if not settings.tables.coding.in_families:  # whose design says who is paired with whom
        log.info("Among them, %s.", phenotype.kind.describe(phenotype.known))
    groups = {option: found[order].code for option, found in people.groups.items()}
    cohort = Cohort(
        samples=samples,
        variants=variants[used],
        calls=calls,
        dosages=dosages,
        stored=stored if lazy else None,
        outcome=phenotype.values,
        kind=phenotype.kind,
        exposures={name: exposure.names for name, exposure in exposures.items()},
        measures={
            name: (values := found.values[order]) / np.nanstd(values)
            for name in exposures
            if isinstance(found := people.exposures[name], Measured)
        },
        family=None if people.family is None else _by_first_member(number_groups(people.family[order])),
        covariates=_terms(selection, order),
        adjusted_for=(*people.covariates, *(f"{name} (--condition)" for name in selection.conditions)),
        cluster=_by_first_member(groups.get("within")),
        matched_set=_by_first_member(groups.get("matched")),
        given_fold=groups.get("folds"),
        factor_set=_factor_sets(selection, len(exposures)),
        flow=selection.flow,
        outcome_name=people.outcome_name,
        snps=_snps_table(selection, variants),
    )
    within, names = people.groups.get("within"), cohort.factor_names
    set_names = cluster_names = tuple[str, ...]()
    if cohort.factor_set is not None and selection.set_number is not None:
        number = np.append(selection.set_number[used], np.full(len(exposures), -1))
        firsts = np.unique(cohort.factor_set, return_index=True)[1]
        set_names = tuple(selection.set_names[number[at]] if number[at] >= 0 else names[at] for at in firsts)
    if cohort.cluster is not None and within is not None:
        cluster_names = tuple(
            within.names[at] for at in within.code[order[np.unique(cohort.cluster, return_index=True)[1]]]
        )
    return replace(cohort, forced=_forced(cohort, settings), set_names=set_names, cluster_names=cluster_names)


def _read(
    stored: Stored, exposures: list[np.ndarray], settings: Loading
) -> tuple[np.ndarray, np.ndarray | None]:
    """Cohort.calls and Cohort.dosages."""
    store, used, order, swapped = stored.store, stored.used, stored.people, stored.swapped
    imputed = bool(np.isin(used, store.imputed).any())
    check_size(len(used), len(order), settings.budget, dosages=imputed)
    calls, first = np.empty((len(used) + len(exposures), len(order)), np.int8), 0
    dosages, differ = np.empty((len(used) * imputed, len(order)), np.float32), False
    for index in store.in_parts(used):
        block, rows = store.block(index).of_people(order), slice(first, first + len(index))
        blank_impossible_calls(block.calls, stored.variants.chrom[index], store.samples.sex[order])
        swap_alleles(block.calls, swapped[index])
        calls[rows], first = block.calls, rows.stop
        if imputed:
            dosages[rows] = dosages_like(block, swapped[index])
            differ = differ or bool((abs(dosages[rows] - block.calls) > 0).any())
    for row, exposure in zip(calls[first:], exposures, strict=True):
        row[:] = exposure
    return calls, dosages if differ else None


def _minor_first(selection: Selection) -> tuple[Variants, np.ndarray]:
    """a1 is the rarer allele among founders, then among everyone, then the first in the alphabet."""
    variants, counts, founders = selection.store.variants, selection.counts, selection.founder_counts
    excess = np.where(founders.a1 != founders.a2, founders.a1 - founders.a2, counts.a1 - counts.a2)
    swapped = np.where(excess != 0, excess > 0, variants.a1 > variants.a2)
    a1, a2 = np.where(swapped, variants.a2, variants.a1), np.where(swapped, variants.a1, variants.a2)
    return replace(variants, a1=a1, a2=a2), swapped


def _exposures(
    found: Mapping[str, Labels | Measured], order: np.ndarray, variant_ids: np.ndarray
) -> dict[str, Labels]:
    exposures = {}
    for name, everyones in found.items():
        if name in variant_ids:
            raise InputError(f"--env: {name} is also the ID of a variant. Rename the column.")
        exposure = levels_of(everyones, order)[order]
        if len(exposure.names) < 2:
            log.warning("--env: %s does not vary among the analysed people, and is left out.", name)
            continue
        exposures[name] = exposure
        if isinstance(everyones, Measured):
            log.info("--env: %s is cut into %s.", name, " ".join(exposure.names))
        log.info(
            "--env: %s has %d levels, and %d missing.", name, len(exposure.names), sum(exposure.code < 0)
        )
    if found and not exposures:
        raise InputError("--env: no exposure varies among the analysed people. Check --env-name.")
    return exposures


def _terms(selection: Selection, order: np.ndarray) -> dict[str, np.ndarray]:
    """A categorical covariate gives an indicator for each level but its first."""
    terms: dict[str, np.ndarray] = {}
    for name, everyones in selection.people.covariates.items():
        values = everyones[order]
        if isinstance(values, Labels):
            log.info("--covar: %s is categorical, with %s.", name, counted(len(values.names), "level"))
            terms |= {
                f"{name}={level}": (values.code == at) * 1.0 for at, level in enumerate(values.names) if at
            }
        else:
            terms[name] = values
    for name, copies in selection.conditions.items():
        terms[f"{name} (--condition)"] = copies[order].astype(float)
    for name in [name for name, values in terms.items() if (values == values[0]).all()]:
        log.warning("The covariate %s does not vary among the analysed people, and is left out.", name)
        del terms[name]
    return terms


def _by_first_member(group: np.ndarray | None) -> np.ndarray | None:
    """Number groups so that their names change nothing."""
    return None if group is None else np.unique(group, return_index=True)[1].argsort().argsort()[group]


def _factor_sets(selection: Selection, n_exposures: int) -> np.ndarray | None:
    """An exposure, or a forced variant that no set lists, is a set of its own."""
    if selection.set_number is None:
        return None
    number = np.append(selection.set_number[selection.status.used], np.full(n_exposures, -1))
    number[number < 0] = number.max() + 1 + np.arange((number < 0).sum())
    return _by_first_member(np.unique(number, return_inverse=True)[1])


def _forced(cohort: Cohort, settings: Loading) -> tuple[int, ...]:
    wanted = set(settings.shortlisting.force_snps)
    forced = tuple(at for at, name in enumerate(cohort.factor_names) if name in wanted)
    for name in sorted(wanted.difference(cohort.factor_names)):
        raise InputError(f"--force-snps: {name} does not vary among the analysed people.")
    if len(forced) > settings.budget.order[1]:
        raise UsageError(f"--force-snps names {len(forced)} factors, so --order must reach {len(forced)}.")
    if cohort.factor_set is not None and len(set(cohort.factor_set[list(forced)])) < len(forced):
        raise InputError(
            f"Two of --force-snps are in one set of {settings.shortlisting.set}, so no model can hold both."
        )
    return forced


def _snps_table(selection: Selection, variants: Variants) -> dict[str, list[Any]]:
    """An allele that nobody carries is NA, since some formats cannot name it."""
    counts, founders = selection.counts, selection.founder_counts.maf
    maf, absent = np.where(np.isnan(founders), counts.maf, founders), np.array(None)
    r2 = mach_r2(selection.store, selection.founders, selection.founder_counts)
    columns = {
        "CHR": variants.chrom,
        "SNP": variants.id,
        "BP": variants.position,
        "A1": np.where(counts.maf > 0, variants.a1, absent),
        "A2": np.where(counts.maf >= 0, variants.a2, absent),
        "MAF": np.where(np.isnan(maf), absent, maf),
        "F_MISS": counts.missing_rate,
        "STATUS": selection.status.reason,
        "MACH_R2": np.where(np.isnan(r2), absent, r2),
    }
    return {name: column[selection.listed].tolist() for name, column in columns.items()}
