"""Small genotype inputs, and a way to see what an import makes of them."""

import shutil
import subprocess
import tempfile
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pytest

from plinkmdr.base.records import Samples, Variants
from plinkmdr.jobs.options import Options
from plinkmdr.readers.fam import make_samples
from plinkmdr.readers.source import make_variants
from plinkmdr.store import Store
from tests.planned import import_genotypes


class Genotypes(NamedTuple):
    samples: Samples
    variants: Variants
    calls: np.ndarray

    def plain(self):
        """In lists, to compare with ==."""
        return [column.tolist() for column in (*self.samples.columns, *self.variants.columns, self.calls)]

    def take(self, index):
        return Genotypes(self.samples, self.variants[index], self.calls[index])


def read_store(path):
    with Store(path) as store:
        return Genotypes(store.samples, store.variants, store.calls(slice(None)))


def load(*, only=None, keep=None, **flags):
    with tempfile.TemporaryDirectory() as folder:
        import_genotypes(Options(**flags), Path(folder, "store.h5"), only=only, keep=keep)
        return read_store(Path(folder, "store.h5"))


def random_genotypes(n_samples=7, n_variants=9, seed=1):
    """Variants rs0, rs1... in thirds on chromosomes 1, 2 and X, at positions 100, 200..."""
    people = ([f"F{i // 3}", f"I{i}", "0", "0", f"{1 + i % 2}", f"{1 + i % 3 % 2}"] for i in range(n_samples))
    index = range(n_variants)
    chrom = ["12X"[3 * i // n_variants] for i in index]
    alleles = ["A"] * n_variants, ["G"] * n_variants
    variants = make_variants(chrom, [f"rs{i}" for i in index], [100 * (i + 1) for i in index], *alleles)
    calls = np.random.default_rng(seed).integers(-1, 3, (n_variants, n_samples), np.int8)
    return Genotypes(make_samples(people, "test"), variants, calls)


def write(name, text):
    Path(name).write_bytes(text if isinstance(text, bytes) else text.encode())
    return name


def vcf_text(*records, samples="a b c", header=()):
    """Each record is CHROM POS ID REF ALT FORMAT and the genotypes, with spaces for tabs."""
    lines = [f"#CHROM POS ID REF ALT QUAL FILTER INFO FORMAT {samples}"]
    lines += [" ".join([*words[:5], ". . .", *words[5:]]) for words in map(str.split, records)]
    return "\n".join(["##fileformat=VCFv4.2", *header, *(line.replace(" ", "\t") for line in lines), ""])


def tool(command):
    """Run another program, or skip the test if it is not installed."""
    words = command.split()
    if not shutil.which(words[0]):
        pytest.skip(f"{words[0]} is not installed")
    return subprocess.run(words, check=True, capture_output=True, text=True).stdout


@pytest.fixture(autouse=True)
def in_scratch_folder(tmp_path, monkeypatch, caplog):
    monkeypatch.chdir(tmp_path)
    caplog.set_level("INFO", "plinkmdr")
