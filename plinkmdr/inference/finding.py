"""The finding: the answers to a run's two questions, as data. reports/finding.py puts it into words."""

from dataclasses import dataclass
from typing import Self

from plinkmdr.base.records import ALPHA, Row

EVIDENCE = ("interaction", "local", "association", "none")  # the strongest first


def significant(p: float | None) -> bool:
    return p is not None and p <= ALPHA


@dataclass(frozen=True)
class Finding:
    """Models are rows of OUT.mdr.hits, the strongest first."""

    associated: list[Row]
    interacting: list[Row]
    local: list[Row]  # significant by P_INT, but perhaps one haplotype's effect
    p_assoc: float | None  # the smallest; None if there were too few replicates for any to be significant
    p_int: float | None  # the smallest; None if no model could be tested

    @classmethod
    def of(cls, hits: list[Row], replicates: int) -> Self:
        def smallest(column: str) -> float | None:
            return min((row[column] for row in hits if row[column] is not None), default=None)

        return cls(
            associated=[row for row in hits if significant(row["P_ASSOC"])],
            interacting=[row for row in hits if row["EVIDENCE"] == "interaction"],
            local=[row for row in hits if row["EVIDENCE"] == "local"],
            p_assoc=smallest("P_ASSOC") if significant(1 / (1 + replicates)) else None,
            p_int=smallest("P_INT"),
        )
