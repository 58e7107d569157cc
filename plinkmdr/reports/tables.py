"""Report tables: tab-separated, one header line, NA for undefined, and no blank inside a field."""

import math
import re
from collections.abc import Mapping, Sequence
from typing import Any

from plinkmdr.base.wording import escaped

JOINED = ("SNPS", "GENO", "CHR", "BP")  # the columns that hold several names
_BLANK = re.compile(r"\s")


def format_value(value: Any, digits: int = 6) -> str:
    if isinstance(value, float):
        return "NA" if math.isnan(value) else f"{value:.{digits}g}"
    return "NA" if value is None else _BLANK.sub("_", str(value)) or "NA"


def format_briefly(value: Any, column: str) -> str:
    """For people to read: three decimals of a fraction, and three digits of most else."""
    if isinstance(value, float) and (column.endswith("ACC") or column in ("SENS", "SPEC", "R2")):
        return f"{value:.3f}"
    return format_value(value, 6 if column == "MEAN" else 3)


def format_table(columns: Mapping[str, Sequence[Any]]) -> str:
    fields = [[escaped(name), *(_field(value, name) for value in values)] for name, values in columns.items()]
    return "".join("\t".join(map(format_value, row)) + "\n" for row in zip(*fields, strict=True))


def _field(value: Any, column: str) -> Any:
    if not isinstance(value, str):
        return value
    return "|".join(map(escaped, value.split("|"))) if column in JOINED else escaped(value)
