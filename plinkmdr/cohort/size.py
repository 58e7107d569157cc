"""Refusals that need only the number of variants, so that a forgotten --extract costs seconds."""

import math
from collections.abc import Iterable, Iterator

import numpy as np

from plinkmdr.errors import UsageError
from plinkmdr.options import Options
from plinkmdr.readers.chromosomes import ON_REQUEST
from plinkmdr.readers.source import Block

FASTEST_SECONDS = 1e-12  # for one model under one labelling: beyond any one machine, with a GPU or without
COPIES = 4  # of the calls, that the stages hold between them


def check_size(n_variants: int, n_people: int, options: Options) -> None:
    needed, allowed = COPIES * n_variants * n_people // 2**20, options.memory_bytes // 2**20
    if needed > allowed:
        raise UsageError(
            f"{n_variants} variants of {n_people} people need {needed} MB, and {allowed} MB are allowed. "
            "Choose candidates with --extract or --gwas, or raise --memory."
        )
    if options.apply or options.tucc or options.scheduler or options.set or options.force_snps:
        return
    models = math.comb(n_variants, options.order[1])
    hours = models * (1 + options.mperm) * FASTEST_SECONDS / 3600 / options.n_pieces
    if hours > options.max_hours:
        raise UsageError(
            f"{n_variants:,} variants or more make at least {models:.3g} models of order {options.order[1]}, "
            f"which would take over {hours:,.0f} hours on any machine, and --max-hours is "
            f"{options.max_hours:g}. Lower --order, choose candidates with --extract or --gwas, or split the "
            "job with --parallel or --scheduler."
        )


def watch_size(blocks: Iterable[Block], options: Options) -> Iterator[Block]:
    """Pass on an import's blocks, and stop it once the search is hopeless, unless a filter may narrow it."""
    watching = not (options.narrows_after_import or options.apply or options.make_store)
    searched = 0
    for variants, calls in blocks:
        if watching and calls.size:
            varies = calls.max(axis=1) > calls.view(np.uint8).min(axis=1)  # a missing call is neither
            searched += int(np.sum(varies & ~np.isin(variants.chrom, ON_REQUEST)))
            check_size(searched, 0, options)
        yield variants, calls
