"""From whichever genotype input is named to blocks of calls."""

import logging
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from dataclasses import replace
from functools import partial

import numpy as np

from plinkmdr.base.errors import InputError, NoSamplesError, NoVariantsError, UsageError
from plinkmdr.base.records import MISSING, Block, Samples, Sites, Variants
from plinkmdr.base.wording import counted
from plinkmdr.readers.dosages import hard_calls_within
from plinkmdr.readers.fam import with_pedigree
from plinkmdr.readers.inputs import WITHOUT_PEDIGREE, Input, named_inputs
from plinkmdr.readers.selection import VariantFilter
from plinkmdr.readers.settings import Narrowing, Reading
from plinkmdr.readers.source import (
    HALF_CALL,
    HETEROZYGOUS,
    LOW_QUALITY,
    NO_ALLELE,
    NO_READS,
    POLYPLOID,
    UNCERTAIN,
    Packed,
    Source,
    read_in_blocks,
)
from plinkmdr.readers.species import find_species

log = logging.getLogger(__name__)

Keep = Callable[[Samples], np.ndarray]

_LOSSES = {
    HALF_CALL: ("half call", ""),
    POLYPLOID: ("polyploid call", ""),
    NO_READS: ("call", " of 0/0 at depth 0"),
    LOW_QUALITY: ("call", " below --vcf-min-dp or --vcf-min-gq"),
    HETEROZYGOUS: ("heterozygous call", " in a haploid species"),
    UNCERTAIN: ("dosage", " too uncertain for a hard call"),
}


@contextmanager
def read_genotypes(
    settings: Reading, narrowing: Narrowing, only: Sites | None = None, keep: Keep | None = None
) -> Iterator[Source]:
    """The selected variants, for the people whom the mask `keep(samples)` keeps."""
    inputs, array = named_inputs(settings), settings.array
    selection = VariantFilter(narrowing, only, find_species(settings, inputs))
    if selection.species.haploid and settings.needs_diploids:
        raise UsageError("--hwe cannot be used with a haploid species, which has no heterozygotes.")
    if array is not None:
        index = selection.choose(array.variants)
        blocks = read_in_blocks([(index, array.variants[index])], len(array.samples), array.read)
        yield _narrowed(Source(array.samples, blocks), selection, keep, "the array", settings)
        return
    source = inputs[0].open(settings, selection) if len(inputs) == 1 else _merged(inputs, settings, selection)
    origin = inputs[0].kind if len(inputs) == 1 else f"{len(inputs)} files"
    with closing(source):
        if inputs[0].kind in WITHOUT_PEDIGREE and (fam := settings.fam or settings.psam):
            source = replace(source, samples=with_pedigree(source.samples, inputs[0].paths[0], fam))
        source.tell_sex(source.samples.sex)
        yield _narrowed(source, selection, keep, origin, settings)


def _narrowed(
    source: Source, selection: VariantFilter, keep: Keep | None, origin: str, settings: Reading
) -> Source:
    unknown, threshold = settings.missing_genotype, settings.hard_call_threshold

    def blank_unknown(variants: Variants) -> None:
        for alleles in (variants.a1, variants.a2) if unknown else ():
            alleles[alleles == unknown] = NO_ALLELE

    def finish(n_variants: int) -> None:
        log.info(f"{counted(selection.n_loaded, 'variant')} loaded from {origin}.")
        selection.finish()
        if not n_variants:
            raise NoVariantsError(f"No variants loaded from {origin}; give an input that has some.")

    def listed(packed: Packed) -> tuple[np.ndarray, Variants]:
        index, variants = packed.chosen()
        if (chosen := selection.choose_alleles(variants)) is not None:
            index, variants = index[chosen], variants[chosen]
        blank_unknown(variants)
        finish(len(index))
        return index, variants

    def blocks(kept: np.ndarray) -> Iterator[Block]:
        n_variants = 0
        lost: Counter[int] = Counter()
        for block in source.blocks:
            if (chosen := selection.choose_alleles(block.variants)) is not None:
                block = block.of_variants(chosen)
            if len(kept) < block.calls.shape[1]:
                block = block.of_people(kept)
            variants, calls = (
                block.variants,
                block.calls if threshold is None else hard_calls_within(block, threshold),
            )
            n_variants += len(variants)
            blank_unknown(variants)
            if selection.species.haploid:
                calls = np.where(calls == 1, np.int8(HETEROZYGOUS), calls)
            if calls.min(initial=0) < MISSING:
                lost.update({reason: np.count_nonzero(calls == reason) for reason in _LOSSES})
                calls = calls | calls >> 7  # the sign bit makes every reason MISSING
            yield Block(variants, calls, block.dosages)
        finish(n_variants)
        for reason, count in (+lost).items():
            noun, which = _LOSSES[reason]
            log.info(f"{counted(count, noun)}{which} set to missing.")

    samples = source.samples
    ambiguous, males, females = np.bincount(samples.sex, minlength=3)
    sexes = f"{counted(males, 'male')}, {counted(females, 'female')}" + (
        f", {ambiguous} ambiguous" if ambiguous else ""
    )
    log.info(f"{counted(len(samples), 'person')} ({sexes}) loaded from {origin}.")
    kept = np.arange(len(samples)) if keep is None else np.flatnonzero(keep(samples))
    if not len(kept):
        raise NoSamplesError("No people remain after --keep and --remove; check the IDs in the lists.")
    packed = source.packed if len(kept) == len(samples) and not selection.species.haploid else None
    return Source(samples[kept], blocks(kept), packed=packed and Packed(partial(listed, packed), packed.read))


def _merged(inputs: list[Input], settings: Reading, selection: VariantFilter) -> Source:
    """The variants of several inputs in turn, with the people as the first lists them."""

    def keys(samples: Samples) -> list[tuple[str, str]]:
        return list(zip(samples.fid, samples.iid, strict=True))

    def people(each: Input) -> Samples:
        with closing(each.open(settings, VariantFilter(Narrowing(), Sites(), selection.species))) as source:
            return source.samples

    samples, orders = people(inputs[0]), []
    for each in inputs:
        others = people(each)
        row = {key: i for i, key in enumerate(keys(others))}
        if odd := row.keys() ^ set(keys(samples)):
            raise InputError(
                f"Only one of {inputs[0].paths[0]} and {each.paths[0]} has the person {' '.join(min(odd))}; "
                "--merge-list joins files of the same people, so merge others with PLINK or bcftools."
            )
        orders.append(np.array([row[key] for key in keys(samples)]))

    sex = samples.sex.copy()

    def blocks() -> Iterator[Block]:
        for each, order in zip(inputs, orders, strict=True):
            in_order = (np.diff(order) > 0).all()
            with closing(each.open(settings, selection)) as source:
                source.tell_sex(sex[order.argsort()])
                for block in source.blocks:
                    yield block if in_order else block.of_people(order)

    return Source(samples, blocks(), tell_sex=partial(np.copyto, sex))
