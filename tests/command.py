"""Runs the command in this process, and reads its tables."""

import csv
from pathlib import Path

from plinkmdr.cli import main

TABLES = (".mdr", ".mdr.top", ".mdr.cells", ".mdr.cv", ".mdr.snps", ".mdr.folds", ".mdr.mperm", ".mdr.hits")


def plinkmdr(*words) -> int:
    """A str may hold several words; a Path is one."""
    return main([w for word in words for w in (word.split() if isinstance(word, str) else [str(word)])])


def read_table(prefix, suffix="") -> list[dict[str, str]]:
    with open(f"{prefix}{suffix}", encoding="utf-8") as file:
        return list(csv.DictReader(file, delimiter="\t", quoting=csv.QUOTE_NONE))


def table_bytes(prefix) -> dict[str, bytes]:
    return {suffix: Path(f"{prefix}{suffix}").read_bytes() for suffix in TABLES}
