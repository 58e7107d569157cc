"""One name for each chromosome, however a file spells it and whatever the species."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from functools import lru_cache

from plinkmdr.base.errors import InputError, UsageError

ON_REQUEST = ("X", "Y", "MT")  # searched only if --chr names them
LETTERED = ("X", "Y", "XY", "MT")  # PLINK numbers these after the autosomes
MAX_AUTOSOMES = 95
_SPELLINGS = {**{name: name for name in LETTERED}, "M": "MT", "PAR1": "XY", "PAR2": "XY"}
_CHR_SET = re.compile(rb"^##chrSet=<.*?(autosomePair|haploidAutosome)Ct=([0-9]{1,2})\b", re.MULTILINE)


@lru_cache(maxsize=4096)
def bare(name: str) -> str:
    """Without "chr" or a leading zero. A scaffold keeps the rest of its name."""
    name = name[3:] if name[:3].lower() == "chr" and len(name) > 3 else name
    return name[1] if re.fullmatch("0[0-9]", name) else _SPELLINGS.get(name.upper(), name)


def number(name: str) -> int:
    """Of a chromosome, or -1 if its name is no number."""
    return int(name) if re.fullmatch("[0-9]{1,18}", name) else -1


@dataclass(frozen=True)
class Species:
    autosomes: int = 22
    haploid: bool = False
    stated: bool = False  # by a flag or a header, and not just taken to be human

    @classmethod
    def of_count(cls, count: int) -> "Species":
        """From the number that --chr-set takes."""
        return cls(abs(count), count < 0, stated=True)

    @classmethod
    def in_header(cls, header: bytes) -> "Species | None":
        """From the ##chrSet line that PLINK 2 writes in a pvar or a VCF."""
        found = _CHR_SET.search(header)
        return found and cls(int(found[2]), found[1] == b"haploidAutosome", stated=True)

    def name(self, text: str) -> str:
        """The numbers after the autosomes get their letters."""
        beyond = number(name := bare(text)) - self.autosomes - 1
        return LETTERED[beyond] if 0 <= beyond < len(LETTERED) else name

    def expand(self, words: Iterable[str]) -> set[str]:
        """The chromosomes that the words of --chr name, ranges such as 1-4 or 21-X included."""
        numbered, named = [*map(str, range(self.autosomes + 1)), *LETTERED], set()
        for word in words:
            ends = [self.name(end) for end in word.split("-")]
            if len(ends) == 2 and set(ends) <= set(numbered):
                first, last = map(numbered.index, ends)
                if first > last:
                    raise UsageError(f"--chr {word} runs backwards; write {ends[1]}-{ends[0]}.")
                named.update(numbered[first : last + 1])
            elif not all(ends):
                raise UsageError(f"--chr cannot read '{word}'; write a range without spaces, as in 1-4.")
            else:
                named.add(self.name(word))
        return named


HUMAN = Species()


def check_human(names: set[str]) -> None:
    """Refuse to read 23 to 26 as X, Y, XY and MT where the other `bare` names say otherwise."""
    for code in sorted(names & {"23", "24", "25", "26"}):
        for other in sorted(name for name in names if number(name) > 26 or name == HUMAN.name(code)):
            raise not_human(f"chromosome {other} beside {code}")


def not_human(sign: str) -> InputError:
    return InputError(
        f"The genotypes have {sign}, so 23 to 26 may be autosomes. Name the species with --sheep, --cow, "
        "--horse, --dog or --chr-set N; for people, give --chr-set 22."
    )
