"""One study for every host, under names that a careless shell command or page would trip on."""

import shutil
import subprocess
from pathlib import Path

import pytest

AWKWARD = """a b'c"d $HOME;&(e)`f`"""
TABLES = [".mdr", ".mdr.top", ".mdr.cells", ".mdr.cv", ".mdr.snps", ".mdr.folds", ".mdr.mperm", ".mdr.hits"]
PENETRANCE = "A B penetrance\n" + "".join(
    f"{a} {b} {0.4 if a and b else 0.1}\n" for a in range(3) for b in range(3)
)


def run(*words, cwd=None, env=None, fails=False):
    """What the command printed."""
    done = subprocess.run(
        list(map(str, words)), cwd=cwd, env=env, text=True, stdout=subprocess.PIPE, stderr=subprocess.STDOUT
    )
    assert bool(done.returncode) == fails, done.stdout
    return done.stdout


def tables(prefix):
    return {suffix: Path(f"{prefix}{suffix}").read_bytes() for suffix in TABLES}


class Study:
    """A planted pair with marginal effects. The fam's status is wrong, so only `pheno` can find the pair."""

    def __init__(self, folder):
        self.folder = folder
        self.prefix = folder / AWKWARD
        self.bed, self.bim, self.fam, self.pheno, self.covar, self.keep, self.exclude = (
            Path(f"{self.prefix}.{suffix}")
            for suffix in ("bed", "bim", "fam", "pheno", "covar", "keep", "exclude")
        )
        (folder / "model.txt").write_text(PENETRANCE)
        flags = "--penetrance model.txt --maf 0.3 --variants 60 --cases 500 --out plain"
        run("plinkmdr", "simulate", *flags.split(), cwd=folder)
        shutil.copy(folder / "plain.bed", self.bed)
        self.bim.write_text((folder / "plain.bim").read_text().replace("snp", "<i>$v'"))
        self.exclude.write_text("".join(f"<i>$v'{n}\n" for n in range(10, 30)))
        people = [line.split() for line in (folder / "plain.fam").read_text().splitlines()]
        self.fam.write_text("".join(f"{f} {i} 0 0 1 {n % 2 + 1}\n" for n, (f, i, *_) in enumerate(people)))
        self.pheno.write_text(
            "FID IID height status\n"
            + "".join(f"{f} {i} {150 + n % 41} {status}\n" for n, (f, i, *_, status) in enumerate(people))
        )
        self.covar.write_text(
            "FID IID age\n" + "".join(f"{f} {i} {20 + n % 53}\n" for n, (f, i, *_) in enumerate(people))
        )
        self.keep.write_text("".join(f"{f} {i}\n" for n, (f, i, *_) in enumerate(people) if n % 10))

    def screen(self, out, *flags):
        """The tables of a GWAS and an unsplit screen, run by hand."""
        both = ["--bfile", self.prefix, "--pheno", self.pheno, "--pheno-name", "status"]
        both += ["--covar", self.covar, "--keep", self.keep, "--out", out]
        run("plink2", *both, "--glm", "--covar-variance-standardize")
        run("plinkmdr", *both, "--gwas", f"{out}.status.glm.logistic.hybrid", *flags)
        return tables(out)


@pytest.fixture(scope="session")
def study(tmp_path_factory):
    folder = tmp_path_factory.mktemp("study") / "my study's"
    folder.mkdir()
    return Study(folder)
