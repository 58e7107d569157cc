"""From the genotype input to a temporary store, and the people and variants of it that are used."""

import logging
from collections.abc import Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext, suppress
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory, TemporaryFile

import numpy as np

from plinkmdr.base.errors import InputError, NoVariantsError
from plinkmdr.base.files import writing
from plinkmdr.base.records import Samples, Sites
from plinkmdr.cohort import candidates
from plinkmdr.cohort.complete import complete
from plinkmdr.cohort.counts import Counts, blank_impossible_calls, count_genotypes, dosages_like, swap_alleles
from plinkmdr.cohort.filters import Fates, filter_people, filter_variants
from plinkmdr.cohort.flow import Step, step
from plinkmdr.cohort.people import People, is_founder, read_people
from plinkmdr.cohort.settings import Loading
from plinkmdr.cohort.size import watch_size
from plinkmdr.readers.chromosomes import ON_REQUEST
from plinkmdr.readers.gwas import Report
from plinkmdr.readers.hits import Hits, Results
from plinkmdr.readers.importing import Keep, read_genotypes
from plinkmdr.readers.inputs import named_inputs
from plinkmdr.readers.lists import read_sets, read_words
from plinkmdr.readers.settings import Narrowing
from plinkmdr.readers.species import find_species
from plinkmdr.store import MemoryStore, Store, UncopiedStore, write_store

log = logging.getLogger(__name__)

_DEPTHS = (25, 500)  # GWAS results tried for each one wanted, since LD and the filters take their share
_MOST_HITS = 200_000


@dataclass(frozen=True)
class Selection:
    """Arrays are over the samples or the variants of the store."""

    store: Store
    people: People
    analysed: np.ndarray  # bool[sample]
    listed: np.ndarray  # bool[variant]: the candidates, used or not
    status: Fates
    counts: Counts  # of the analysed people
    founders: np.ndarray  # bool[sample]: those of them who count towards frequencies
    founder_counts: Counts
    forced: np.ndarray  # bool[variant]
    set_number: np.ndarray | None  # int[variant], or -1; None unless the search is across sets
    conditions: dict[str, np.ndarray]  # ID -> float32[sample], with nan for missing
    set_names: tuple[str, ...]
    flow: tuple[Step, ...]


class Selector:
    """Reads the small inputs on construction, so that a bad one is refused before the long work."""

    def __init__(
        self, settings: Loading, only: Sites | None = None, *, for_store: bool = False, lazy: bool = False
    ) -> None:
        """`lazy` work may read more variants than are worth a copy."""
        self._lazy = lazy
        self._settings, self._only, self._for_store = settings, only, for_store
        self._shortlisting = shortlisting = settings.shortlisting
        self._sets = read_sets(shortlisting.set) if shortlisting.set else None
        self._conditions = [] if for_store else _condition_ids(settings)
        self._people: People | None = None
        for path in filter(Path.is_fifo, map(Path, shortlisting.gwas)):
            raise InputError(f"{path} is a pipe, which --gwas cannot read. Give the file, gzipped or not.")
        self._reports = [Report(path, shortlisting.gwas_field) for path in shortlisting.gwas]

    def keep(self, samples: Samples) -> np.ndarray:
        """For the genotype readers, which call it as soon as they know the samples."""
        if self._people is None:
            self._people = read_people(samples, self._settings, for_store=self._for_store)
        return self._people.kept

    @contextmanager
    def select(self) -> Iterator[Selection]:
        with ExitStack() as stack:
            results, reading = None, self._settings.reading
            if self._reports:
                species = find_species(reading, named_inputs(reading))
                with writing("a temporary folder (set TMPDIR)"):
                    scratch = stack.enter_context(TemporaryFile())
                results = Results(self._reports, self._shortlisting.gwas_p, species, scratch)
            yield stack.enter_context(self._selected(results))

    @contextmanager
    def _selected(self, results: Results | None) -> Iterator[Selection]:
        # --mind judges a person on all variants, so it rules out importing only the candidates.
        narrow = self._settings.filters.mind is None
        if results and narrow and self._sets is None:
            for hits in self._shortlists(results):
                with self._tried(hits) as selection:
                    if selection is not None:
                        yield selection
                        return
                log.info("--gwas: those results are too few; reading further.")
        sites = self._only
        if self._sets is not None:
            sites = Sites(
                frozenset(name for members in self._sets.values() for name in members), flag="--set"
            )
        with self._imported(sites if narrow else None) as store:
            variants, found = store.variants, None
            if results:
                positions = zip(variants.chrom, variants.position.tolist(), strict=True)
                found = results.among(Sites(frozenset(variants.id), frozenset(positions)))
            yield self._choose(store, found)

    def _shortlists(self, results: Results) -> Iterator[Hits]:
        """Ever more of the strongest results."""
        shortlisting, top = self._shortlisting, self._shortlisting.gwas_top
        for limit in sorted({min(depth * (top or _MOST_HITS), _MOST_HITS) for depth in _DEPTHS}):
            hits = results.strongest(limit)
            if not hits.rows:
                raise candidates.no_match(hits, shortlisting.gwas)
            if top or not hits.cut:
                yield hits

    @contextmanager
    def _tried(self, hits: Hits) -> Iterator[Selection | None]:
        """None if weaker results could change the selection."""
        with ExitStack() as stack:
            try:
                selection = self._choose(
                    stack.enter_context(self._imported(replace(hits.sites, flag="--gwas"))), hits
                )
            except NoVariantsError:
                if not hits.cut:
                    raise
                yield None
            else:
                chosen = (selection.status.used & ~selection.forced).sum()
                yield None if hits.cut and chosen != self._shortlisting.gwas_top else selection

    def _imported(
        self, only: Sites | None, narrowing: Narrowing | None = None
    ) -> AbstractContextManager[Store]:
        read, shared = partial(self._read, only, narrowing), self._settings.shared
        return (
            read(self.keep)
            if shared is None
            else nullcontext(shared.store((only, narrowing), read, self.keep))
        )

    @contextmanager
    def _read(self, only: Sites | None, narrowing: Narrowing | None, keep: Keep) -> Iterator[Store]:
        settings, array = self._settings, self._settings.reading.array
        if only is not None:
            only = replace(only, ids=only.ids.union(self._conditions, self._shortlisting.force_snps))
        with ExitStack() as stack:
            opened = read_genotypes(settings.reading, narrowing or settings.narrowing, only, keep)
            source = stack.enter_context(opened)
            if self._lazy and (packed := source.packed):
                index, variants = packed.chosen()
                yield UncopiedStore(source.samples, variants, lambda some: packed.read(index[some]))
                return
            final = only is None and not (settings.narrows_after_import or self._for_store)
            blocks = watch_size(source.blocks, settings.budget) if final else source.blocks
            if array is not None and not array.lazy:
                yield MemoryStore(source.samples, blocks)
                return
            with writing("a temporary folder (set TMPDIR)"):
                path = Path(stack.enter_context(TemporaryDirectory(prefix="plinkmdr-")), "genotypes.h5")
            write_store(path, source.samples, blocks)
            yield stack.enter_context(Store(path))

    def _choose(self, store: Store, hits: Hits | None) -> Selection:
        shortlisting, people, variants = self._shortlisting, self._people, store.variants
        assert people is not None
        settings, filters = self._settings, self._settings.filters
        names = [name for name in shortlisting.force_snps if name not in people.exposures]
        forced = candidates.forced_variants(names, variants)
        listed, strength, set_number = np.ones(len(variants), bool), np.zeros(len(variants)), None
        if self._only is not None:
            sites = zip(variants.chrom, variants.position.tolist(), strict=True)
            listed = candidates.has_id(variants, self._only.ids) | [s in self._only.positions for s in sites]
        if hits is not None:
            strength = candidates.strengths(hits, variants, shortlisting.gwas)
            listed &= ~np.isnan(strength)
        if self._sets is not None:
            set_number = candidates.set_numbers(self._sets, variants, str(shortlisting.set))
            listed &= set_number >= 0
        if not listed.any():
            raise NoVariantsError("None of the variants asked for is among those loaded.")
        listed |= forced
        status = Fates(listed)
        passed = filter_people(store, filters)
        filter_variants(store, filters, passed, people.phenotype, status)
        conditions = self._read_conditions(store)
        analysed, flow = (
            passed,
            [*people.flow, *step("lack too many calls (--mind)", ~passed, people.phenotype)],
        )
        if not self._for_store:
            analysed = complete(people, conditions, passed, settings.tables.coding.in_families, flow)
        founders = analysed & (is_founder(store.samples) | filters.nonfounders)
        counts, founder_counts = count_genotypes(store, [analysed, founders])
        if self._only is None and (shortlisting.gwas or not self._for_store):
            _drop_unsearchable(variants.chrom, counts, settings, status)
        for index in np.flatnonzero(forced & ~status.used):
            raise InputError(f"--force-snps: {variants.id[index]} cannot be used ({status.reason[index]}).")
        if shortlisting.gwas or shortlisting.ld_r2 is not None:
            listed &= ~candidates.thin(store, shortlisting, analysed, strength, forced, status)
        if self._sets is not None and len(self._sets) == 1:
            set_number = None
        return Selection(
            store,
            people,
            analysed,
            listed,
            status,
            counts,
            founders,
            founder_counts,
            forced,
            set_number,
            conditions,
            tuple(self._sets or ()),
            tuple(flow),
        )

    def _read_conditions(self, store: Store) -> dict[str, np.ndarray]:
        found = _copies_by_id(store, self._conditions)
        if len(found) < len(self._conditions):
            log.info("--condition: reading variants that are not among the candidates.")
            with suppress(NoVariantsError), self._imported(Sites(flag="--condition"), Narrowing()) as wider:
                found = _copies_by_id(wider, self._conditions)
        for name in self._conditions:
            if name not in found:
                raise InputError(f"Cannot condition on {name!r}: the genotype data have no such variant.")
        return found


def _condition_ids(settings: Loading) -> list[str]:
    listed = read_words(settings.condition_list) if settings.condition_list else []
    if settings.condition_list and not listed:
        raise InputError(f"{settings.condition_list} lists no variant to condition on.")
    return list(dict.fromkeys([*filter(None, [settings.condition]), *listed]))


def _copies_by_id(store: Store, ids: list[str]) -> dict[str, np.ndarray]:
    """Copies of the allele that comes first in the alphabet, which no file format changes."""
    index = np.flatnonzero(candidates.has_id(store.variants, ids)) if ids else np.arange(0)
    if not index.size:
        return {}
    variants, calls, _ = block = store.block(index)
    blank_impossible_calls(calls, variants.chrom, store.samples.sex)
    swap_alleles(calls, swapped := variants.a1 > variants.a2)
    return dict(zip(variants.id, dosages_like(block, swapped), strict=True))


def _drop_unsearchable(chrom: np.ndarray, counts: Counts, settings: Loading, status: Fates) -> None:
    if not settings.narrowing.chr:
        special = np.isin(chrom, ON_REQUEST)
        status.drop(special, "chr", "for lying on X, Y or MT, which --chr must name", always_log=False)
    if not settings.keeps_monomorphic:
        status.drop(~counts.varies, "monomorphic", "as monomorphic", always_log=False)
