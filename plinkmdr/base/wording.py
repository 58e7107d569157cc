"""Counts in messages, and users' names in reports."""

import re
from collections.abc import Iterable
from typing import SupportsInt

_UNSAFE = re.compile(r"""["'#|]|^[=@]|^[-+](?![0-9.]*(e[-+]?[0-9]+)?$)""")
_IRREGULAR = {"person": "people", "family": "families"}


def counted(number: SupportsInt, noun: str, spec: str = "") -> str:
    """As "1 variant" or "2 people". `spec` formats the number."""
    return f"{int(number):{spec}} {noun if number == 1 else _IRREGULAR.get(noun, noun + 's')}"


def joined(names: Iterable[str]) -> str:
    """The factors of a model, or the levels of a cell, as one field."""
    return "|".join(name.replace("|", "%7C") for name in names)


def parts(field: str) -> list[str]:
    """What was `joined`."""
    return [name.replace("%7C", "|") for name in field.split("|")]


def escaped(name: str) -> str:
    """With a URL's %XX for whatever would start a quotation or comment in R, or a spreadsheet's formula."""
    return _UNSAFE.sub(lambda found: f"%{ord(found[0]):02X}", name)


def unescaped(name: str) -> str:
    return re.sub("%(2[237BD]|3D|40|7C)", lambda found: chr(int(found[1], 16)), name)


def listed(words: list[str]) -> str:
    return " and ".join(filter(None, [", ".join(words[:-1]), words[-1]]))
