"""Genotype files for tests to read."""

from pathlib import Path

from plinkmdr.base.files import write_texts
from plinkmdr.readers.fileset import bed_files, bgzip, fam_text, vcf_text


def write_bed(prefix, *genotypes):
    write_texts(bed_files(prefix, *genotypes))


def write_fam(path, samples):
    Path(path).write_bytes(fam_text(samples))


def write_vcf(path, *genotypes):
    text = vcf_text(*genotypes)
    Path(path).write_bytes(bgzip(text) if str(path).endswith(".gz") else text)
