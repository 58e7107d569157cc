"""Lists of variant IDs: --extract, --exclude, --condition-list and PLINK's set files."""

import re

from plinkmdr.base.errors import InputError
from plinkmdr.base.wording import unescaped
from plinkmdr.readers.text import chunks

_BETWEEN_WORDS = re.compile(r'[\s,"]+')


def read_words(path: str) -> list[str]:
    """The words of a file, without its # lines. A semicolon may be part of an ID, but not at its ends."""
    text = re.sub("^#.*", "", "".join(chunks(path)), flags=re.MULTILINE)
    words = filter(None, (word.strip(";") for word in _BETWEEN_WORDS.split(text)))
    return list(map(unescaped, words) if "%" in text else words)


def read_variant_ids(path: str) -> frozenset[str]:
    """Every word of a file, as PLINK takes it, and every cell if the words are a spreadsheet's rows."""
    ids: set[str] = set()
    for chunk in chunks(path):
        ids.update(chunk.split(), re.sub('[,;"]', " ", chunk).split())
    return frozenset(ids.union([unescaped(name) for name in ids if "%" in name]) - {"."})


def read_sets(path: str) -> dict[str, list[str]]:
    """The variant IDs of each set. A set is its name, its variants and the word END."""
    sets: dict[str, list[str]] = {}
    members = None
    for word in read_words(path):
        if members is None and word.upper() == "END":
            raise InputError(f"{path} has an END where the name of a set belongs.")
        if members is None:
            members = sets.setdefault(word, [])
        elif word.upper() == "END":
            members = None
        else:
            members.append(word)
    if members is not None or not sets:
        raise InputError(
            f"{path} does not finish with END. Write each set as its name, its variants' IDs and END; "
            "for a plain list of variants, use --extract."
        )
    return sets
