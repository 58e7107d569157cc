"""What every genotype reader hands over, and the limits that hold for them all."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from plinkmdr.base.records import Block, Samples, Variants, block_length
from plinkmdr.readers.chromosomes import bare

MAX_SAMPLES = 2_000_000
MAX_VARIANTS = 20_000_000  # after selection
MAX_TABLE_BYTES = 2_000_000_000  # of the selected columns of a ped file or an MDR table
MAX_LINE = 1 << 28  # characters
MAX_POSITION = (1 << 31) - 1

# A reader may say why a call is missing. The import counts these for the log, and stores MISSING.
HALF_CALL, POLYPLOID, UNCERTAIN, NO_READS, LOW_QUALITY, HETEROZYGOUS = range(-2, -8, -1)

NO_ALLELE = "0"


@dataclass(frozen=True)
class Packed:
    """A file that holds two bits for each call, so that it can be used where it lies."""

    chosen: Callable[[], tuple[np.ndarray, Variants]]  # the selected variants, and their indices in the file
    read: Callable[[np.ndarray], np.ndarray]  # from rising indices to uint8[variant, byte], as in a store


@dataclass(frozen=True)
class Source:
    """An opened input. Genotypes are read as `blocks` is consumed, and only those selected."""

    samples: Samples
    blocks: Iterator[Block]
    close: Callable[[], None] = lambda: None
    tell_sex: Callable[[np.ndarray], None] = lambda sex: None  # for a file that has none, before its blocks
    packed: Packed | None = None  # which may be taken in place of the blocks


@dataclass(frozen=True)
class GenotypeArray:
    """Genotypes from the Python API, in place of a file."""

    samples: Samples
    variants: Variants
    read: Callable[[np.ndarray], np.ndarray]  # from variant indices to int8[variant, sample]
    lazy: bool = False  # it reads from disk, and may not fit in memory


def make_variants(
    chrom: Sequence[str],
    name: Sequence[str],
    position: Sequence[int] | np.ndarray,
    a1: Sequence[str],
    a2: Sequence[str],
) -> Variants:
    alleles = np.array([a1, a2], object)
    alleles[alleles == "."] = NO_ALLELE
    chromosomes = np.array(list(map(bare, chrom)), object)
    return Variants(chromosomes, np.array(name, object), np.array(position, np.int64), *alleles)


def read_in_blocks(
    chosen: Iterable[tuple[np.ndarray, Variants]], n_samples: int, read: Callable[[np.ndarray], np.ndarray]
) -> Iterator[Block]:
    """Stream a file with random access: `read` gives the calls of the variants at some indices."""
    step = block_length(n_samples)
    for index, variants in chosen:
        for first in range(0, len(index), step):
            yield Block(variants[first : first + step], read(index[first : first + step]))
