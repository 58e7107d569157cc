"""Lists of variant IDs: PLINK's set files, and --condition-list."""

import re

from plinkmdr.errors import InputError
from plinkmdr.readers.text import read_lines
from plinkmdr.wording import unescaped

_BETWEEN_WORDS = re.compile(r'[\s,"]+')


def read_words(path: str) -> list[str]:
    """The words of a file, without its # lines. A semicolon may be part of an ID, but not at its ends."""
    lines = (line for line in read_lines(path) if not line.startswith("#"))
    words = (word.strip(";") for line in lines for word in _BETWEEN_WORDS.split(line))
    return list(map(unescaped, filter(None, words)))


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
