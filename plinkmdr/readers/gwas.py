"""Association results of PLINK 1.9 and 2, REGENIE, SAIGE, GEMMA and METAL, FinnGen, Pan-UKB and GWAS-SSF."""

import math
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from decimal import Decimal, InvalidOperation
from itertools import chain, islice
from typing import NamedTuple

from plinkmdr.base.errors import InputError
from plinkmdr.base.records import Sites
from plinkmdr.readers.chromosomes import HUMAN, Species
from plinkmdr.readers.rows import TextTable, key, read_rows
from plinkmdr.readers.text import is_missing, position

# Column names, in order of preference.
_GEMMA_P = ("P_WALD", "P_LRT", "P_SCORE")
_P = ("P", "P.VALUE", "P_VALUE", "PVAL", "PVALUE", "P-VALUE", "P_BOLT_LMM", "P_BOLT_LMM_INF", *_GEMMA_P)
_MINUS_LOG_P = ("LOG10P", "LOG10_P", "NEG_LOG10_P", "NEG_LOG_10_P_VALUE", "MLOGP")
_LOG_P = "LOG(P)"  # METAL's, to base 10
_ID = ("SNP", "ID", "RSID", "MARKERID", "SNPID", "VARIANT_ID", "MARKERNAME", "RS", "RSIDS")
_CHROM = ("CHR", "CHROM", "CHROMOSOME")
_POSITION = ("BP", "POS", "GENPOS", "BASE_PAIR_LOCATION", "PS", "POSITION")
_ALLELES = ("A1", "A2", "REF", "ALT", "ALLELE0", "ALLELE1", "ALLELE2", "EFFECT_ALLELE", "OTHER_ALLELE")
_Z = ("Z_STAT", "T_STAT", "STAT", "T", "Z")
# A variant's own test. Other values of TEST are covariates, interactions or parts of a joint test.
_TESTS = ("GENO_2DF", "ADD", "ADD-CONDTL", "TREND", "DOM", "DOM-CONDTL", "REC", "REC-CONDTL", "HET")
# REGENIE's --no-split has a p-value for each trait, and Pan-UKB one for each ancestry.
_ONE_OF_SEVERAL = re.compile(r"LOG10P\.Y[0-9]+|NEGLOG10_PVAL_(?!HETEROGENEITY).+")
_PLACE = re.compile(r"(?:chr)?([0-9]{1,2}|X|Y|MT):([0-9]{1,10})(?:[:_].*)?", re.IGNORECASE)  # as an ID
_UNDERFLOW = 324.0  # no positive float is below 1e-324


class Hit(NamedTuple):
    strength: float  # -log10(p)
    ids: tuple[str, ...]
    site: tuple[str, int] | None
    alleles: tuple[str, ...]


@dataclass(frozen=True)
class Hits:
    rows: list[Hit]
    n_passing: int  # rows of the files with a p-value that is low enough
    cut: bool  # weaker rows were left out
    n_untested: int  # rows without a p-value

    @property
    def sites(self) -> Sites:
        ids = frozenset(name for hit in self.rows for name in hit.ids)
        return Sites(ids, frozenset(hit.site for hit in self.rows if hit.site))


def read_hits(
    paths: Sequence[str],
    highest_p: float | None,
    *,
    field: str | None = None,
    species: Species = HUMAN,
    limit: int | None = None,
    among: Sites | None = None,
) -> Hits:
    """The `limit` strongest rows and their ties, of those `among` some variants, in bounded memory."""
    weakest = 0.0 if highest_p is None else -math.log10(highest_p) - 1e-12 if highest_p else math.inf
    hits: list[Hit] = []
    cutoff, room, n_passing, n_untested = weakest, 2 * limit if limit else math.inf, 0, 0
    for path in paths:
        report = Report(path, field, species)
        for strength, number, cells in report.tests():
            n_passing += strength >= weakest
            if strength >= cutoff:
                hit = report.hit(strength, number, cells)
                if among is None or hit.site in among.positions or not among.ids.isdisjoint(hit.ids):
                    hits.append(hit)
                if len(hits) > room:
                    hits = _strongest(hits, limit)
                    cutoff, room = hits[-1].strength, 2 * len(hits)
        n_untested += report.n_untested
    hits = _strongest(hits, limit)
    return Hits(hits, n_passing, among is None and len(hits) < n_passing, n_untested)


def _strongest(hits: list[Hit], limit: int | None) -> list[Hit]:
    hits.sort(key=lambda hit: -hit.strength)
    if limit is None or len(hits) <= limit:
        return hits
    return [hit for hit in hits if hit.strength >= hits[limit - 1].strength]


class Report:
    """One file. Opening it checks its header."""

    def __init__(self, path: str, field: str | None = None, species: Species = HUMAN) -> None:
        def with_p(keys: list[str]) -> bool:
            return _names_variants(keys) and bool(_p_columns(keys, field))

        self._rows: TextTable = read_rows(path, [with_p, _names_variants])
        header = self._rows.header or []
        self._keys, self._species = [key(name) for name in header], species
        self._p = _p_columns(self._keys, field)
        if not self._p:
            raise InputError(
                f"{path} has no header that names a p-value column ({field or 'such as P or LOG10P'}) "
                "and an ID column (SNP, ID, MarkerID or rsid) or the chromosome and position. Name the "
                "p-values with --gwas-field; for a plain list of variants, use --extract."
            )
        if len(self._p) > 1 and _ONE_OF_SEVERAL.fullmatch(self._keys[self._p[0]]):
            names = ", ".join(header[at] for at in self._p)
            raise InputError(f"{path} has several p-value columns ({names}). Choose one with --gwas-field.")
        self.n_untested = 0  # the rows that `tests` has passed over
        self._ids, self._alleles = self._columns(_ID), self._columns(_ALLELES)
        self._site = self._columns(_CHROM)[:1] + self._columns(_POSITION)[:1]

    def _sign(self, at: int) -> int:
        """What turns a column of logarithms into -log10(p); 0 for plain p-values."""
        return -1 if self._keys[at] == _LOG_P else int("LOG" in self._keys[at].replace("LOGIST", ""))

    def _columns(self, names: Sequence[str]) -> list[int]:
        return [self._keys.index(name) for name in names if name in self._keys]

    def tests(self) -> Iterator[tuple[float, int, list[str]]]:
        """-log10(p), line number and cells of each row that has the p-value of a variant."""
        p_at, logs = self._p[0], self._sign(self._p[0])
        for number, cells in self._own_rows():
            try:
                value = float(cells[p_at])
            except ValueError:
                value = math.nan
            if logs and logs * value >= 0:
                yield logs * value, number, cells
            elif not logs and 1e-300 < value <= 1:
                yield -math.log10(value), number, cells
            elif (strength := self._unusual(number, cells)) is not None:
                yield strength, number, cells
            else:
                self.n_untested += 1

    def _own_rows(self) -> Iterator[tuple[int, list[str]]]:
        first = list(islice(self._rows.body, 2000))
        rows = replace(self._rows, body=chain(first, self._rows.body)).rectangular()
        if "TEST" not in self._keys or not first:
            return rows
        at = self._keys.index("TEST")
        found = {cell.strip().upper(): cell for _, cells in first for cell in cells[at : at + 1]}
        own = next((found[test] for test in _TESTS if test in found), None)
        if own is None:
            raise InputError(
                f"{self._rows.source} has no test of a variant itself: TEST is "
                f"{', '.join(map(repr, list(found)[:5]))}, not ADD, DOM, REC, TREND or GENO_2DF."
            )
        return (row for row in rows if row[1][at] == own or row[1][at].strip().upper() == own)

    def _unusual(self, number: int, cells: list[str]) -> float | None:
        """A p-value that is absent, has a decimal comma, or lies below the range of floats."""
        for at in self._p:
            logs = self._sign(at)
            if is_missing(text := cells[at].strip()):
                continue
            try:
                value = Decimal(text.replace(",", "."))
                if logs and logs * value >= 0:
                    return float(logs * value)
                if not logs and 0 <= value <= 1:
                    return -float(value.log10()) if value else self._underflowed(cells)
            except InvalidOperation:
                pass
            raise InputError(
                f"{self._rows.source}, line {number}: {self._keys[at]} is {text[:40]!r}, where "
                f"{('a p-value from 0 to 1', '-log10(p)', 'log10(p)')[logs]} or NA belongs."
            )
        return None

    def _underflowed(self, cells: list[str]) -> float:
        """A p-value printed as 0 is ranked by its test statistic, through the normal tail."""

        def value(*names: str) -> float:
            try:
                return abs(float(cells[self._columns(names)[0]]))
            except (IndexError, ValueError):
                return math.nan

        odds = math.log(value("OR", "ODDS_RATIO", "HAZARD_RATIO") or math.nan)
        effect = value("BETA") if math.isnan(odds) else abs(odds)
        ratio = effect / (value("SE", "STANDARD_ERROR") or math.nan)
        z = next((z for z in (value(*_Z), math.sqrt(value("CHISQ")), ratio) if z > 1), 1.0)
        return max(_UNDERFLOW, z * z / (2 * math.log(10)) + math.log10(z * math.sqrt(math.pi / 2)))

    def hit(self, strength: float, number: int, cells: list[str]) -> Hit:
        written = (name.strip() for at in self._ids for name in cells[at].split(","))  # FinnGen lists several
        ids = tuple(name for name in written if not is_missing(name))
        alleles = {a for at in self._alleles for a in cells[at].strip().upper().split(",")}
        return Hit(
            strength,
            ids,
            self._position(number, cells, ids),
            tuple(a for a in alleles - {"0"} if not is_missing(a)),
        )

    def _position(self, number: int, cells: list[str], ids: tuple[str, ...]) -> tuple[str, int] | None:
        if len(self._site) < 2:
            place = next(filter(None, map(_PLACE.fullmatch, ids)), None)
            return place and (self._species.name(place[1]), int(place[2]))
        if is_missing(text := cells[self._site[1]].strip()) or text == "UR":  # SAIGE's pooled rare ones
            return None
        if (base_pair := position(text)) is None:
            raise InputError(
                f"{self._rows.source}, line {number}: the position is {text[:40]!r}, not a whole number."
            )
        chrom = self._species.name(code := cells[self._site[0]].strip().removesuffix(".0"))
        if (code, chrom) == ("25", "XY") and "BASE_PAIR_LOCATION" in self._keys:  # GWAS-SSF has no XY
            chrom = "MT"
        return (chrom, base_pair) if chrom != "0" and base_pair > 0 else None


def _p_columns(keys: list[str], field: str | None) -> list[int]:
    """In order of preference."""
    usual = [key(field)] if field else [*_MINUS_LOG_P, _LOG_P, *_P]
    found = [keys.index(name) for name in usual if name in keys]
    return found or [at for at, name in enumerate(keys) if not field and _ONE_OF_SEVERAL.fullmatch(name)]


def _names_variants(keys: list[str]) -> bool:
    def has(names: Sequence[str]) -> bool:
        return any(name in keys for name in names)

    return has(_ID) or (has(_CHROM) and has(_POSITION))
