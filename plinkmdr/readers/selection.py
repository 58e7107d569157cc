"""Which variants to read: --extract, --exclude, --snps and --chr, decided before genotypes are decoded."""

import logging
import re
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable
from dataclasses import replace

import numpy as np

from plinkmdr.base.errors import InputError, NoVariantsError
from plinkmdr.base.records import Sites, Variants
from plinkmdr.base.wording import counted
from plinkmdr.readers import chromosomes, text
from plinkmdr.readers.alleles import site_ids
from plinkmdr.readers.chromosomes import HUMAN, Species
from plinkmdr.readers.lists import read_variant_ids
from plinkmdr.readers.rows import read_rows
from plinkmdr.readers.settings import Narrowing
from plinkmdr.readers.source import MAX_POSITION, MAX_VARIANTS

log = logging.getLogger(__name__)

Regions = dict[str, np.ndarray]  # chromosome -> int64[region, 2]: first and last position, rising, disjoint

LONGEST_MT = 1_000_000  # far beyond a human's
_SITE_NAME = re.compile(r"([^:]+):([0-9]{1,10}):([^:]+):([^:]+)(?::[0-9]+)?")


def _among(values: np.ndarray, wanted: Collection) -> np.ndarray:
    return np.fromiter(map(wanted.__contains__, values.tolist()), bool, len(values))


def _regions(ranges: Iterable[tuple[str, int, int]]) -> Regions:
    merged: dict[str, list[list[int]]] = defaultdict(list)
    for chrom, first, last in sorted(ranges):
        spans = merged[chrom]
        if spans and first <= spans[-1][1] + 1:
            spans[-1][1] = max(spans[-1][1], last)
        else:
            spans.append([first, last])
    return {chrom: np.array(spans, np.int64) for chrom, spans in merged.items()}


def _within(regions: Regions, variants: Variants) -> np.ndarray:
    inside = np.zeros(len(variants), bool)
    for chrom in regions.keys() & set(variants.chrom.tolist()):
        first, last = regions[chrom].T
        region = np.searchsorted(first, variants.position, "right") - 1
        inside |= (variants.chrom == chrom) & (region >= 0) & (variants.position <= last[region])
    return inside


def _read_ranges(path: str, species: Species) -> Regions:
    ranges = []
    lines = ((number, [cell.strip() for cell in cells]) for number, cells in read_rows(path, []).body)
    for i, (number, fields) in enumerate(line for line in lines if not line[1][0].startswith("#")):
        if len(fields) < 3:
            raise text.wrong_width(path, (number, fields), "3 or more (chromosome, first and last position)")
        if i == 0 and fields[1][:1].isalpha() and fields[2][:1].isalpha() and "NA" not in fields[1:3]:
            continue  # a header
        first, last = map(text.position, fields[1:3])
        if first is None or last is None or not 0 <= first <= last:
            raise InputError(
                f"Line {number} of {path} has the range '{fields[1]}' to '{fields[2]}'; "
                "write the first and the last position in plain digits, the lower first."
            )
        ranges.append((species.name(fields[0]), first, last))
    return _regions(ranges)


class Wanted:
    """Variants with a listed ID, a listed chr:pos:ref:alt or a listed position."""

    def __init__(self, sites: Sites, species: Species) -> None:
        self.ids = sites.ids
        self._sites = sites.positions
        self._named: dict[tuple[str, int], list[tuple[str, str, str]]] = defaultdict(list)
        for match in filter(None, map(_SITE_NAME.fullmatch, sites.ids)):
            self._named[species.name(match[1]), int(match[2])].append((match[0], match[3], match[4]))
        self.positions = {position for _, position in (*self._sites, *self._named)}

    def names(self, variants: Variants, i: int) -> set[str]:
        """What variant i answers to. Until its genotypes are read, `a1` may list several alleles."""
        alleles = [variants.a2[i], *variants.a1[i].split(",")]
        return {variants.id[i]} | {
            name
            for name, ref, alt in self._named.get((variants.chrom[i], variants.position[i]), ())
            if ref in alleles and alt in alleles[alleles.index(ref) + 1 :]
        }

    def __call__(self, variants: Variants) -> np.ndarray:
        found = _among(variants.id, self.ids)
        if self.positions:
            for i in np.flatnonzero(_among(variants.position, self.positions) & ~found).tolist():
                site = variants.chrom[i], variants.position[i]
                found[i] = site in self._sites or len(self.names(variants, i)) > 1
        return found


class _Snps:
    """The words of --snps: IDs, and ranges of IDs in file order. An ID may itself hold dashes."""

    def __init__(self, words: Iterable[str], species: Species) -> None:
        self._unmet = dict.fromkeys(words)
        self._ends: dict[str, list[tuple[str, str]]] = defaultdict(list)  # ID -> (word, its other end)
        self._open: dict[str, str] = {}  # word -> the ID that will close it
        self._singles = set(self._unmet)
        for word in self._unmet:
            for dash in re.finditer("-", word):
                left, right = word[: dash.start()], word[dash.end() :]
                self._ends[left].append((word, right))
                self._ends[right].append((word, left))
        self._listed = Wanted(Sites(frozenset(self._singles | self._ends.keys())), species)

    def __call__(self, variants: Variants) -> np.ndarray:
        chosen = np.full(len(variants), bool(self._open))
        for i in np.flatnonzero(self._listed(variants)).tolist():
            names = self._listed.names(variants, i)
            for word, other in (end for name in names for end in self._ends.get(name, ())):
                if word in self._unmet:
                    self._open.setdefault(word, other)
            chosen[i] = bool(self._open or names & self._singles)
            for word in [word for word, end in self._open.items() if end in names]:
                del self._open[word]
                self._unmet.pop(word, None)
            for word in names & self._singles:
                self._unmet.pop(word, None)
            chosen[i + 1 :] = bool(self._open)
        return chosen

    def check(self) -> None:
        if missing := [*self._unmet, *self._open]:
            raise InputError(f"--snps names {missing[0]}, which is not in the genotype file; check the ID.")


class VariantFilter:
    """The variant filters of one import. Pass the input's variants to `choose` once each, in file order.

    A reader may save time by leaving out variants that are not `wanted`, or that lie outside `regions`.
    """

    def __init__(self, narrowing: Narrowing, only: Sites | None = None, species: Species = HUMAN) -> None:
        self.species = species
        self._chromosomes: dict[str, str] = {}  # our name for each that has been seen
        self._excluded: Wanted | None = None
        self.n_loaded = self._n_ignored = self._n_chosen = 0
        self.wanted: Wanted | None = None
        self.regions: Regions | None = None
        self._filters: dict[str, Callable[[Variants], np.ndarray]] = {}
        self._snps = _Snps(narrowing.snps, species)
        if narrowing.snps:
            self._filters["--snps"] = self._snps
        if narrowing.extract:
            self._keep_sites("--extract", Sites(read_variant_ids(narrowing.extract)))
        if only is not None:
            self._keep_sites(only.flag, only)
        if narrowing.extract_range:
            self._keep_regions("--extract range", _read_ranges(narrowing.extract_range, species))
        if narrowing.chr:
            self._keep_regions("--chr", _regions((c, 0, MAX_POSITION) for c in species.expand(narrowing.chr)))
        if narrowing.exclude:
            self._excluded = Wanted(Sites(read_variant_ids(narrowing.exclude)), species)
            self._filters["--exclude"] = self._not_excluded
        if narrowing.exclude_range:
            regions = _read_ranges(narrowing.exclude_range, species)
            self._filters["--exclude range"] = lambda variants: ~_within(regions, variants)
        if narrowing.snps:  # a range needs both its ends, whether or not they pass the other filters
            self.wanted = self.regions = None
        self._remaining = dict.fromkeys(self._filters, 0)

    def _keep_sites(self, flag: str, sites: Sites) -> None:
        self._filters[flag] = wanted = Wanted(sites, self.species)
        self.wanted = self.wanted or wanted

    def _keep_regions(self, flag: str, regions: Regions) -> None:
        self._filters[flag] = lambda variants: _within(regions, variants)
        self.regions = regions if self.regions is None else self.regions

    def _not_excluded(self, variants: Variants) -> np.ndarray:
        """A site of several alleles goes only by its ID. `choose_alleles` takes out single alleles."""
        assert self._excluded
        listed = self._excluded(variants)
        for i in np.flatnonzero(listed).tolist():
            listed[i] = "," not in variants.a1[i] or variants.id[i] in self._excluded.ids
        return ~listed

    def choose_alleles(self, variants: Variants) -> np.ndarray | None:
        """bool[variant]: which stay, now that sites are split by allele; None if all do."""
        return ~listed if self._excluded and (listed := self._excluded(variants)).any() else None

    def chromosome(self, written: str) -> str:
        """Our name for one of the input's chromosomes, which must fit the species."""
        if (name := chromosomes.bare(written)) not in self._chromosomes:
            self._chromosomes[name] = self.species.name(name)
            if not self.species.stated and (chromosomes.number(name) > 22 or name in chromosomes.LETTERED):
                chromosomes.check_human(set(self._chromosomes))
        return self._chromosomes[name]

    def read_header(self, header: bytes, path: str) -> None:
        """A VCF's contigs show its species, even if it has the records of only one."""
        if (declared := Species.in_header(header)) and declared.autosomes != self.species.autosomes:
            raise InputError(
                f"{path} has {declared.autosomes} autosomes: give --chr-set {declared.autosomes}."
            )
        for name in re.findall(rb"^##contig=<.*?\bID=([^,>]+)", header, re.MULTILINE):
            self.chromosome(name.decode())

    def choose(self, variants: Variants, n_left_out: int = 0, *, split: bool = False) -> np.ndarray:
        """The indices of the variants that pass every filter. Their chromosomes get our names, in place.

        If sites are already `split` by allele, the ID of each stands for all its alleles.
        """
        for written in set(variants.chrom.tolist()):
            if (name := self.chromosome(written)) != written:
                here = variants.chrom == written
                if name == "MT" and not self.species.stated and variants.position[here].max() > LONGEST_MT:
                    raise chromosomes.not_human(f"a chromosome 26 of over {LONGEST_MT:,} bases")
                variants.chrom[here] = name
        variants = replace(variants, id=site_ids(variants)) if split else variants
        self.n_loaded += len(variants) + n_left_out
        index = np.flatnonzero(variants.position >= 0)  # a negative position is PLINK's mark for "ignore"
        self._n_ignored += len(variants) - len(index)
        for flag, passes in self._filters.items():
            index = index[passes(variants if len(index) == len(variants) else variants[index])]
            self._remaining[flag] += len(index)
        self._n_chosen += len(index)
        if self._n_chosen > MAX_VARIANTS:
            raise InputError(
                f"More variants than the limit of {MAX_VARIANTS:,}; narrow them with --extract or --chr."
            )
        return index

    def finish(self) -> None:
        """Log what each filter left, once the whole input has been seen."""
        self._snps.check()
        if self._n_ignored:
            log.info(f"{counted(self._n_ignored, 'variant')} with a negative position skipped.")
        for flag, count in self._remaining.items():
            log.info(f"{flag}: {counted(count, 'variant')} remaining.")
            if count == 0:
                raise NoVariantsError(
                    f"No variants remain after {flag}; check its IDs, chromosomes and positions "
                    "against the genotype file."
                )
