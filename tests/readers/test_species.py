"""Chromosomes 23 to 26 are X, Y, XY and MT only in people."""

import pytest

from plinkmdr.base.errors import InputError, UsageError
from plinkmdr.store import write_store
from tests.genotype_files import in_scratch_folder, load, random_genotypes, tool, vcf_text, write  # noqa: F401
from tests.writing import write_bed


def fileset(chromosomes, position=100):
    write_bed("s", *random_genotypes(n_variants=len(chromosomes.split())))
    write("s.bim", "".join(f"{c} v{i} 0 {position + i} A G\n" for i, c in enumerate(chromosomes.split())))
    return "s"


@pytest.mark.parametrize(
    ("flags", "names"),
    [
        ({"sheep": True}, "2 23 26 X 31"),
        ({"cow": True}, "2 23 26 27 Y"),
        ({"chr_set": [26, "no-xy"], "chr": ["24-27"]}, "26 X"),
        ({"chr_set": 22}, "2 X MT 27 31"),
    ],
)
def test_the_numbers_after_the_autosomes_are_x_and_y(flags, names):
    assert load(bfile=fileset("2 23 26 27 31"), **flags).variants.chrom.tolist() == names.split()


@pytest.mark.parametrize(("chromosomes", "position"), [("23 27", 1), ("24 23 X", 1), ("1 26", 2_000_000)])
def test_another_species_is_refused_whatever_is_selected(chromosomes, position):
    for flags in {}, {"extract": write("ids", "v0")}:
        with pytest.raises(InputError, match="--sheep"):
            load(bfile=fileset(chromosomes, position), **flags)


def test_a_vcfs_contigs_show_the_species():
    text = vcf_text("23 1 a G A GT 0/0 0/1 1/1", header=["##contig=<ID=23>", "##contig=<ID=29>"])
    with pytest.raises(InputError, match="29 beside 23"):
        load(vcf=write("s.vcf", text))


@pytest.mark.parametrize(
    ("export", "flags"),
    [
        ("--make-pgen", {"pfile": "p"}),
        ("--make-pgen vzs", {"pfile": "p"}),
        ("--export vcf bgz", {"vcf": "p.vcf.gz"}),
        ("--export bcf", {"bcf": "p.bcf"}),
    ],
)
def test_plinks_header_line_names_the_species(export, flags):
    tool(f"plink2 --bfile {fileset('2 23 26 27')} --sheep {export} --out p")
    assert load(**flags, chr=["23-27"]).variants.chrom.tolist() == ["23", "26", "X"]
    with pytest.raises(InputError, match="has 26 autosomes"):
        load(**flags, cow=True)


def test_a_store_needs_no_flag():
    data = load(bfile=fileset("2 23 26 27"), sheep=True)
    write_store("s.h5", data.samples, [data[1:]])
    assert load(store="s.h5", chr=["23"]).variants.id.tolist() == ["v1"]


def test_a_haploid_species_has_no_heterozygotes():
    diploid, haploid = load(bfile=fileset("1 12")).calls, load(bfile="s", rice=True).calls
    assert (diploid == 1).any() and (haploid == diploid - 2 * (diploid == 1)).all()
    with pytest.raises(UsageError, match="haploid"):
        load(bfile="s", rice=True, hwe=0.01)
