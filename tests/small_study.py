"""A small study on disk, for the tests of the cohort stage."""

import shutil
import subprocess
from dataclasses import dataclass, fields, is_dataclass
from pathlib import Path

import numpy as np
import pytest

from plinkmdr.base.records import Samples, Variants
from plinkmdr.jobs.options import Options
from tests.planned import load_cohort
from tests.writing import write_bed


def texts(values):
    return np.array([str(value) for value in values], object)


def people(iid, fid=None, *, phenotype=None, sex=None, father=None, mother=None):
    n = len(iid)
    return Samples(
        texts(iid if fid is None else fid),
        texts(iid),
        texts(["0"] * n if father is None else father),
        texts(["0"] * n if mother is None else mother),
        np.array([1 + i // 2 % 2 for i in range(n)] if sex is None else sex, np.int8),
        texts([1 + i % 2 for i in range(n)] if phenotype is None else phenotype),
    )


def markers(m, chrom=None):
    """rs0, rs1... at 1000, 2000..., with alleles A and G."""
    names, positions = texts(f"rs{i}" for i in range(m)), 1000 * np.arange(1, m + 1)
    return Variants(texts(chrom or ["1"] * m), names, positions, texts("A" * m), texts("G" * m))


def random_calls(m, n, seed=1):
    return np.random.default_rng(seed).binomial(2, 0.3, (m, n)).astype(np.int8)


@dataclass
class Study:
    folder: Path
    samples: Samples
    variants: Variants
    calls: np.ndarray

    @property
    def prefix(self):
        return str(self.folder / "study")

    def write(self, name, text):
        (self.folder / name).write_bytes(text.encode())
        return str(self.folder / name)

    def table(self, name, **columns):
        rows = zip(self.samples.fid, self.samples.iid, *columns.values(), strict=True)
        lines = ("\t".join(map(str, row)) + "\n" for row in [["FID", "IID", *columns], *rows])
        return self.write(name, "".join(lines))

    def load(self, **options):
        return load_cohort(Options(bfile=self.prefix, **options))

    def run(self, program, *flags):
        """Run PLINK on the study, and return the prefix of its output."""
        return run_plink(program, self.prefix, self.folder / "plink", *flags)


def write_study(folder, samples=None, variants=None, calls=None):
    """By default P00 to P59, alternately control and case, at eight variants."""
    samples = samples or people([f"P{i:02}" for i in range(60 if calls is None else calls.shape[1])])
    variants = variants or markers(8 if calls is None else len(calls))
    calls = random_calls(len(variants), len(samples)) if calls is None else np.asarray(calls, np.int8)
    folder.mkdir(exist_ok=True)
    write_bed(folder / "study", samples, variants, calls)
    return Study(folder, samples, variants, calls)


def run_plink(program, bfile, out, *flags):
    if not shutil.which(program):
        pytest.skip(f"{program} is not installed")
    words = [program, "--bfile", bfile, "--out", out, "--threads", 1, "--memory", 1000, *flags]
    if program == "plink1.9":
        words.append("--allow-no-sex")
    subprocess.run(list(map(str, words)), check=True, capture_output=True)
    return str(out)


def plain(record):
    """A record as nested lists that == can compare, with None for nan."""
    if is_dataclass(record):
        return {field.name: plain(getattr(record, field.name)) for field in fields(record)}
    if isinstance(record, dict):
        return [(name, plain(value)) for name, value in record.items()]
    if isinstance(record, np.ndarray | list):
        return [plain(value) for value in (record if isinstance(record, list) else record.tolist())]
    return None if record != record else record
