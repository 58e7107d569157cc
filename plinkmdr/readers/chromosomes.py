"""One name for each chromosome, however a file spells it."""

from collections.abc import Iterable
from functools import lru_cache

from plinkmdr.errors import UsageError

ON_REQUEST = ("X", "Y", "MT")  # searched only if --chr names them
_NUMBERED = [*map(str, range(23)), "X", "Y", "XY", "MT"]  # by PLINK's numeric code
_NAMES = {
    **{name: name for name in _NUMBERED},
    **{f"{code:0{digits}}": name for code, name in enumerate(_NUMBERED) for digits in (1, 2)},
    **{"M": "MT", "PAR1": "XY", "PAR2": "XY"},
}


@lru_cache(maxsize=4096)
def normalise(name: str) -> str:
    """Drop "chr", and give 23 to 26 their letters. A scaffold keeps the rest of its name."""
    bare = name[3:] if name[:3].lower() == "chr" and len(name) > 3 else name
    return _NAMES.get(bare.upper(), bare)


def expand(words: Iterable[str]) -> set[str]:
    """The chromosomes that the words of --chr name, ranges such as 1-4 or 21-X included."""
    named = set()
    for word in words:
        ends = [normalise(end) for end in word.split("-")]
        if len(ends) == 2 and set(ends) <= set(_NUMBERED):
            first, last = map(_NUMBERED.index, ends)
            if first > last:
                raise UsageError(f"--chr {word} runs backwards; write {ends[1]}-{ends[0]}.")
            named.update(_NUMBERED[first : last + 1])
        elif not all(ends):
            raise UsageError(f"--chr cannot read '{word}'; write a range without spaces, as in 1-4.")
        else:
            named.add(normalise(word))
    return named
