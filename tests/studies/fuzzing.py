"""Damage genotype files at random: each import must end in a sound store or a one-line message.

    python -m tests.studies.fuzzing [CASES_PER_FILE] [SEED]

Passes with no traceback, crash or hang, and no damaged store read as different data.
The pgen, BCF and index cases need plink2 and bcftools.
"""

import faulthandler
import gzip
import logging
import os
import random
import re
import shutil
import sys
import tempfile
from collections import Counter
from pathlib import Path

from plinkmdr.base.errors import PlinkMdrError
from plinkmdr.readers.fileset import bgzip
from plinkmdr.store import write_store
from tests.genotype_files import load, random_genotypes, tool, vcf_text, write
from tests.writing import write_bed

WORDS = [
    *(bytes([byte]) for byte in b'\0\t\n\r "#,-./0129:;|<=\x1c\x85\xff'),
    *b"NA nan inf 1e999 -1 65536 99999999999999999999 GT DS GT:GT 0/0/0 ./1 #CHROM #IID chr".split(),
    *("é\u00a0".encode(), b"\xef\xbb\xbf", b"", b"9" * 5000),
]


def mutate(data, rng):
    for _ in range(rng.choice([1, 1, 2, 5])):
        at = rng.randrange(len(data) + 1)
        pieces = re.split(rng.choice([rb"(\s)", rb"([\s:,/|])", rb"(\n)"]), data)
        i, j = rng.randrange(len(pieces)), rng.randrange(len(pieces))
        match rng.randrange(7):
            case 0:
                data = data[:at] + rng.randbytes(1) + data[at + 1 :]
            case 1:
                data = data[:at] + rng.choice(WORDS) + data[at:]
            case 2:
                data = data[:at] + data[at + rng.choice([1, 4, 30, len(data)]) :]
            case 3:
                data = b"".join([*pieces[:i], pieces[j], *pieces[i + 1 :]])
            case _:
                data = b"".join([*pieces[:i], rng.choice(WORDS), *pieces[i + 1 :]])
    return data


def flip(data, rng):
    """Change a byte in place, away from the long runs of zeros in a small HDF5 file."""
    at = min(rng.choice([m.start() for m in re.finditer(rb"[^\0]", data)]) + rng.randrange(4), len(data) - 1)
    return data[:at] + rng.randbytes(1) + data[at + 1 :]


def inside_bgzip(data, rng):
    return bgzip(rng.choice([mutate, flip])(gzip.decompress(data), rng))


def targets():
    """Write sound inputs in the current folder; yield each file, how to damage it and flags that read it."""
    data = random_genotypes()
    write_bed("s", *data)
    write_store("s.h5", data.samples, [data[1:]])
    write("s.map", "1 a 0 1\n2 b 0 2\n")
    write("s.ped", "F a 0 0 1 2 A A C T\nF b 0 0 2 1 A G 0 0\n")
    write("s.txt", "X1\tX2\tClass\n0\t1\t1\n2\tNA\t0\n")
    write("s.ids", "rs1\n1:100:G:A\n")
    write("s.range", "1 100 200 a\nX 1 900 b\n")
    write("s.list", "s.bed s.bim s.fam\n")
    write("v.psam", "#IID SEX PHENO1\na 1 2\nb 2 1\nc 0 NA\n")
    header = [
        "##contig=<ID=1>",
        "##contig=<ID=X>",
        '##FORMAT=<ID=GT,Number=1,Type=String,Description="">',
        '##FORMAT=<ID=DS,Number=1,Type=Float,Description="">',
    ]
    records = "1 100 a G A GT:DS 0/0:0.1 0|1:1 ./.:.", "1 200 . C T,G GT 0/2 1/. 2|2", "X 9 c G A GT 0 1 0/1"
    text = vcf_text(*records, header=header)
    write("v.vcf", text)
    write("v.vcf.gz", bgzip(text.encode()))
    for name in "s.bed", "s.bim", "s.fam":
        yield name, mutate, {"bfile": "s"}
    for name in "s.bim", "s.ids":
        yield name, mutate, {"bfile": "s", "extract": "s.ids"}
    for name in "s.ped", "s.map":
        yield name, mutate, {"file": "s"}
    yield "s.range", mutate, {"bfile": "s", "extract_range": "s.range"}
    yield "s.list", mutate, {"merge_list": "s.list"}
    yield "s.txt", mutate, {"mdr_file": "s.txt"}
    yield "s.h5", flip, {"store": "s.h5"}
    yield "v.psam", mutate, {"vcf": "v.vcf", "psam": "v.psam"}
    yield "v.vcf", mutate, {"vcf": "v.vcf"}
    yield "v.vcf", mutate, {"vcf": "v.vcf", "dosage": "DS", "vcf_half_call": "reference"}
    yield "v.vcf.gz", mutate, {"vcf": "v.vcf.gz"}
    if shutil.which("bcftools"):
        tool("bcftools view --no-version -Ob -o v.bcf v.vcf")
        yield "v.bcf", inside_bgzip, {"bcf": "v.bcf", "dosage": "DS"}
        for name, index in ("v.vcf.gz", "tbi"), ("v.bcf", "csi"):
            tool(f"bcftools index --{index} {name}")
            os.utime(f"{name}.{index}", (2**32, 2**32))
            yield name, inside_bgzip, {"vcf": name, "extract_range": "s.range"}
            yield f"{name}.{index}", inside_bgzip, {"vcf": name, "extract_range": "s.range"}
    if shutil.which("plink2"):
        tool("plink2 --vcf v.vcf --vcf-half-call m --make-pgen --out p")
        for name in "p.pgen", "p.pvar":
            yield name, mutate, {"pfile": "p"}


def fuzz(n_cases, seed):
    """Count the imports read and refused. Any other ending raises."""
    outcomes = Counter()
    for name, damage, flags in targets():
        sound, times, clean = Path(name).read_bytes(), os.stat(name), load(**flags).plain()
        for case in range(n_cases):
            damaged = damage(sound, random.Random(f"{seed} {name} {flags} {case}"))
            write(name, damaged)
            faulthandler.dump_traceback_later(60, exit=True, file=sys.__stderr__)
            try:
                data = load(**flags)
                assert len(set(data.variants.id)) == len(data.variants) > 0
                assert name != "s.h5" or data.plain() == clean
                outcomes["read"] += 1
            except PlinkMdrError as error:
                assert "\n" not in str(error), error
                outcomes["refused"] += 1
            except BaseException as error:
                error.add_note(f"Case {case} of {name} with {flags}: {damaged[:2000]!r}")
                raise
            finally:
                faulthandler.cancel_dump_traceback_later()
        write(name, sound)
        os.utime(name, ns=(times.st_atime_ns, times.st_mtime_ns))
    return outcomes


if __name__ == "__main__":
    faulthandler.enable()
    logging.disable()
    n_cases, seed = [*map(int, sys.argv[1:]), *(1000, 1)[len(sys.argv) - 1 :]]
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        print(dict(fuzz(n_cases, seed)))
