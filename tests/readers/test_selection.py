"""Variant filters: the same in every format, with or without an index, and as in PLINK."""

import os
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from plinkmdr.base.errors import InputError, NoVariantsError, UsageError
from plinkmdr.base.records import Sites
from plinkmdr.readers.fileset import bgzip
from tests.genotype_files import in_scratch_folder, load, random_genotypes, tool, write  # noqa: F401
from tests.writing import write_bed, write_vcf


@pytest.fixture
def data():
    """rs0 to rs2 on 1, rs3 to rs5 on 2 and rs6 to rs8 on X, at 100, 200 ... 900."""
    data = random_genotypes()
    write_bed("s", *data)
    write_vcf("s.vcf", *data)
    return data


def with_files(flags):
    return {flag: write(flag, v) if flag.startswith("ex") else v for flag, v in flags.items()}


@pytest.mark.parametrize(
    ("flags", "expected"),
    [
        ({"extract": "rs7 absent\nrs1\n"}, [1, 7]),
        ({"extract": '"SNP","gene"\n"rs2","IL4"\nrs3;IL5\n'}, [2, 3]),
        ({"extract": "chr2:400:G:A 23:700:G:A 1:100:A:G 1:200:G:T"}, [3, 6]),
        ({"exclude": "rs0 rs8"}, [1, 2, 3, 4, 5, 6, 7]),
        ({"extract": "rs1 rs2 rs3", "exclude": "rs2", "chr": "1"}, [1]),
        ({"extract_range": "chr1 200 300 a\n23 701 900 b\n2 401 499 c\n"}, [1, 2, 7, 8]),
        ({"extract_range": "CHR START END\n1 0 1e+05\n1 100 100\n"}, [0, 1, 2]),
        ({"extract_range": '"CHR";"START";"END"\n1;200;300\n;;\n"2"; 400; 400; "a, b"\n'}, [1, 2, 3]),
        ({"exclude_range": "1 100 200 a\n2 1 9999 b\n"}, [2, 6, 7, 8]),
        ({"chr": "chr1,23"}, [0, 1, 2, 6, 7, 8]),
        ({"chr": "2-x"}, [3, 4, 5, 6, 7, 8]),
        ({"snps": "rs7,rs1-rs3"}, [1, 2, 3, 7]),
        ({"snps": "rs5-rs3,rs4-rs6,rs0-rs0"}, [0, 3, 4, 5, 6]),
        ({"snps": "rs1-rs7", "extract": "rs0 rs4"}, [4]),
        ({"only": Sites(frozenset({"rs1"}), frozenset({("2", 500), ("1", 600)}))}, [1, 4]),
        ({"only": Sites(frozenset({"rs1", "rs4"})), "extract": "rs4 rs5"}, [4]),
    ],
)
def test_filters(data, flags, expected):
    for source in {"bfile": "s"}, {"vcf": "s.vcf", "fam": "s.fam"}:
        assert load(**source, **with_files(flags)).plain() == data.take(expected).plain()


def test_each_filter_is_logged(data, caplog):
    load(bfile="s", **with_files({"extract": "rs1 rs2 rs3", "exclude": "rs2"}))
    assert caplog.messages == [
        "7 people (4 males, 3 females) loaded from .bed fileset.",
        "9 variants loaded from .bed fileset.",
        "--extract: 3 variants remaining.",
        "--exclude: 2 variants remaining.",
    ]


def test_ids_with_dashes(data):
    write_bed("s", data.samples, replace(data.variants, id="AX-" + data.variants.id), data.calls)
    assert load(bfile="s", snps="AX-rs0,AX-rs4-AX-rs5").variants.id.tolist() == ["AX-rs0", "AX-rs4", "AX-rs5"]


@pytest.mark.parametrize(
    ("flags", "error", "message"),
    [
        ({"extract": "absent"}, NoVariantsError, "after --extract"),
        ({"extract": ""}, NoVariantsError, "after --extract"),
        ({"extract_range": ""}, NoVariantsError, "after --extract range"),
        ({"chr": "7"}, NoVariantsError, "after --chr"),
        ({"chr": "4-2"}, UsageError, "backwards"),
        ({"snps": "rs1,absent"}, InputError, "--snps names absent"),
        ({"snps": "rs1-absent"}, InputError, "--snps names rs1-absent"),
        ({"extract_range": "1 100 200\n1 300\n"}, InputError, "Line 2 of extract_range has 2 fields"),
        ({"extract_range": "1 200 100\n"}, InputError, "Line 1 .* the lower first"),
        ({"exclude_range": "1\t100 200\t300 400\ta\n"}, InputError, "'100 200' to '300 400'"),
        ({"exclude_range": "1 1,000 2,000\n"}, InputError, "Line 1 .* plain digits"),
    ],
)
def test_refusals(data, flags, error, message):
    with pytest.raises(error, match=message):
        load(bfile="s", **with_files(flags))


def test_a_long_bim_is_sieved_without_loss():
    rng = np.random.default_rng(1)
    data = random_genotypes(2, 40_000)
    data.variants.id[:] = [f"{i}{'_long_suffix'[: i % 13]}" for i in range(40_000)]
    write_bed("s", *data)
    write(
        "s.bim",
        Path("s.bim").read_text().replace("\t100000\t", "\t1e+05\t").replace("\t3999900\t", "\t 3999900\t"),
    )
    by_id, by_position = np.sort([0, 39_999, *rng.choice(np.arange(1000, 39_999), 300, False)]), [7, 999]
    only = Sites(frozenset(data.variants.id[by_id]), frozenset({("1", 800), ("1", 100_000)}))
    assert load(bfile="s", only=only).plain() == data.take(np.union1d(by_id, by_position)).plain()


@pytest.fixture
def spread():
    """A VCF of many blocks and index bins, whose contigs are not in the order of its header."""
    data = random_genotypes(300, 900)
    data.variants.position[:] = np.tile(np.sort(np.random.default_rng(1).integers(1, 3_000_000, 300)), 3)
    data.variants.position[0] = 0
    data.variants.chrom[:] = np.repeat(["chr21", "chr2", "HLA-A*01:01"], 300)
    data.variants.a2[::7] = "G" * 40  # a record that begins before a region may reach into it
    write_vcf("s.vcf", *data)
    lines = Path("s.vcf").read_bytes().splitlines(keepends=True)
    lines[1:4] = lines[3:0:-1]
    write("s.vcf.gz", bgzip(b"".join(lines), 3000))
    return data


@pytest.mark.parametrize(
    ("name", "command"),
    [("s.vcf.gz", "index -t s.vcf.gz"), ("s.vcf.gz", "index -c s.vcf.gz"), ("s.bcf", "index s.bcf")],
)
def test_an_index_gives_what_a_scan_gives(spread, name, command, caplog):
    tool("bcftools view -Ob -o s.bcf s.vcf.gz")
    tool(f"bcftools {command}")
    rng, position = np.random.default_rng(2), spread.variants.position
    cases = [{"chr": "21,2"}, {"chr": "HLA-A*01:01"}]
    for n_ranges in 1, 3, 30:
        starts = zip(rng.choice(["21", "2"], n_ranges), rng.choice(position, n_ranges), strict=True)
        ranges = "".join(f"{chrom} {at + rng.integers(2)} {at + 50_000}\n" for chrom, at in starts)
        cases.append({"extract_range": write(f"{n_ranges}.txt", ranges)})
    for flags in cases:
        expected = load(vcf="s.vcf", **flags)
        caplog.clear()
        assert load(vcf=name, **flags).plain() == expected.plain()
        assert f"{len(expected.variants)} variants loaded from VCF." in caplog.messages


@pytest.mark.parametrize("name", ["s.vcf.gz", "s.bcf"])
def test_an_index_hides_no_damage_in_the_region_and_skips_that_elsewhere(spread, name):
    tool("bcftools view -Ob -o s.bcf s.vcf.gz")
    tool(f"bcftools index {name}")
    damaged = bytearray(Path(name).read_bytes())
    damaged[len(damaged) * 4 // 5] ^= 0xFF
    write(name, bytes(damaged))
    os.utime(name, (0, 0))
    assert len(load(vcf=name, extract_range=write("r", "21 0 0\n")).variants) == 1
    with pytest.raises(InputError, match=f"{name} is cut short or corrupt"):
        load(vcf=name, chr="HLA-A*01:01")


def test_a_stale_index_is_not_used_and_a_corrupt_one_is_refused(spread):
    write("s.vcf.gz.tbi", bgzip(b"TBI\1\1"))
    with pytest.raises(InputError, match=r"s\.vcf\.gz\.tbi is corrupt"):
        load(vcf="s.vcf.gz", chr="2")
    os.utime("s.vcf.gz.tbi", (0, 0))
    assert len(load(vcf="s.vcf.gz", chr="2").variants) == 300
