"""A phenotype column as case-control status, a quantitative trait or classes."""

from dataclasses import dataclass, replace

import numpy as np

from plinkmdr.cohort import cells
from plinkmdr.cohort.cells import Labels, MissingCode
from plinkmdr.cohort.record import Outcome
from plinkmdr.errors import InputError
from plinkmdr.options import Options
from plinkmdr.readers.tables import Column

MAX_CLASSES = 16
STRAY_SHARE = 0.05  # fewer values than this beside 0, 1 and 2 look like mistakes in a status
UNKNOWN_SHARE = 0.2  # more zeros than this beside 1 and 2 look like a third class
_STATUS_WORDS = {"case": "control", "affected": "unaffected"}


@dataclass(frozen=True)
class Phenotype:
    values: np.ndarray  # as Cohort.outcome
    kind: Outcome = "binary"
    class_names: tuple[str, ...] = ()

    def __getitem__(self, index: np.ndarray) -> "Phenotype":
        values = self.values[index]
        if self.kind != "multiclass":
            return replace(self, values=values)
        return _classes(Labels(self.class_names, np.nan_to_num(self.values, nan=-1).astype(int))[index])

    def as_text(self) -> np.ndarray:
        """The last column of a fam file."""
        found = cells.number_labels(self.values + (self.kind == "binary"))
        return np.array([*(self.class_names or found.names), "NA"], object)[found.code]

    def describe(self) -> str:
        known = self.values[~np.isnan(self.values)]
        if self.kind == "quantitative":
            return f"{known.size} have a quantitative trait"
        if self.kind == "binary":
            return f"{known.sum():.0f} are cases and {known.size - known.sum():.0f} are controls"
        sizes = zip(np.bincount(known.astype(int)), self.class_names, strict=True)
        return ", ".join(f"{size} are in class {name}" for size, name in sizes)

    def check_varies(self) -> None:
        distinct = len(np.unique(self.values[~np.isnan(self.values)]))
        if self.kind == "multiclass" and distinct < 3:
            raise InputError(
                f"--multiclass needs three classes or more, but {self.describe()}. For two, use --case LABEL."
            )
        if distinct == 1:
            raise InputError(
                f"The outcome has only one {'class' if self.kind == 'binary' else 'value'}: "
                f"{self.describe()}. Check the phenotype column and the filters"
                + (
                    "; for affected children and their parents, use --trios."
                    if self.kind == "binary"
                    else "."
                )
            )


def missing_code(options: Options) -> MissingCode:
    if options.no_input_missing_phenotype or options.missing_phenotype:
        return MissingCode(options.missing_phenotype, stated=True)
    return MissingCode()


def read_phenotype(column: Column, options: Options) -> Phenotype:
    missing = missing_code(options)
    if options.multiclass:
        return _read_classes(column, missing)
    values = cells.numbers(column, missing)
    if values is None:
        known = np.where(column.text == "NONE", "", column.text)
        lowered = replace(column, text=np.array([text.casefold() for text in known], object))
        found = cells.text_labels(lowered, replace(missing, text=missing.text and missing.text.casefold()))
        return _labelled_status(lowered, found, options.case and options.case.casefold())
    if options.case is not None:
        number = cells.as_number(options.case)
        case = options.case if np.isnan(number) else cells.spell(number)
        spelled = cells.number_labels(values)
        text = np.array([*spelled.names, ""], object)[spelled.code]
        return _labelled_status(replace(column, text=text), spelled, case)
    return _numeric(column, values, options)


def _classes(found: Labels) -> Phenotype:
    names = tuple(map(cells.one_field, found.names))
    return Phenotype(np.where(found.code < 0, np.nan, found.code), "multiclass", names)


def _read_classes(column: Column, missing: MissingCode) -> Phenotype:
    text = np.where(column.text == "-9", "", column.text)  # no class, whichever code is given
    found = cells.labels(replace(column, text=text), missing)
    if len(found.names) > MAX_CLASSES:
        raise InputError(
            f"{column.source}: {column.name} has {len(found.names)} classes, and --multiclass takes "
            f"{MAX_CLASSES} at most. Merge classes, or drop --multiclass for a quantitative trait."
        )
    if "0" in found.names and len(found.names) > 3 and column.in_pedigree and not missing.stated:
        raise InputError(
            f"{column.cite('0')}, which there may mean unknown. If so, add --missing-phenotype 0; if it is "
            "a class, add --no-input-missing-phenotype."
        )
    return _classes(found)


def _labelled_status(column: Column, found: Labels, case: str | None) -> Phenotype:
    by_size = [found.names[at] for at in np.argsort(-found.counts, kind="stable")]
    shown = ", ".join(repr(name[:40]) for name in by_size[:5]) + (" and more" if len(by_size) > 5 else "")
    control = None
    if case is None:
        case, control = next(
            (pair for pair in _STATUS_WORDS.items() if set(pair) & set(by_size)), (None, None)
        )
    if case is None:
        raise InputError(
            f"{column.source}: {column.name} holds text ({shown}). Name the cases with --case LABEL, "
            "or use --multiclass."
        )
    if control is None and case not in by_size:
        raise InputError(f"{column.source}: nobody's {column.name} is {case!r}. Choose --case from {shown}.")
    others = [name for name in by_size if name != case]
    if "0" in others and (control or len(others) > 1):  # PLINK's code for unknown
        others.remove("0")
    control = control or next(iter(others), None)
    for name in others:
        if name != control:
            raise InputError(
                f"{column.cite(name)}, which is neither {case!r} nor {control!r}. Correct it, write NA if it "
                "is missing, or use --multiclass."
            )
    status = [{case: 1, control: 0}.get(name, np.nan) for name in found.names]
    return Phenotype(np.array([*status, np.nan])[found.code])


def _numeric(column: Column, values: np.ndarray, options: Options) -> Phenotype:
    known = ~np.isnan(values)
    odd = known & ~np.isin(values, (0, 1) if options.one else (0, 1, 2))
    distinct = np.unique(values[known]).tolist()
    if options.one and odd.any():
        raise InputError(
            f"{column.cite(column.text[odd][0])}, but --1 means 0 for a control and 1 for a case. "
            "Correct it, or drop --1."
        )
    if options.one:
        return Phenotype(values)
    if distinct == [0, 1]:
        raise InputError(
            f"{column.source}: {column.name} is 0 or 1, which PLINK reads as unknown or control. "
            "Add --1 if 1 is a case and 0 a control."
        )
    if not odd.any():
        if len(distinct) == 3 and not options.family_design:
            _check_zeros(column, values)
        return Phenotype(np.where(values == 0, np.nan, values - 1))
    _check_is_trait(column, distinct, odd, known.sum())
    cells.check_codes(column, values, missing_code(options))
    return Phenotype(values, "quantitative")


def _check_zeros(column: Column, values: np.ndarray) -> None:
    """Beside 1 and 2, 0 is unknown. But with a few stray 2s, status 0/1 would make controls of the cases."""
    zeros, ones, twos = ((values == status).sum() for status in range(3))
    if 3 * zeros > ones and twos < STRAY_SHARE * (zeros + ones):
        raise InputError(
            f"{column.cite(column.text[values == 2][0])}, among {zeros} zeros and {ones} ones. If status is "
            "0/1, correct it and add --1; if 0 means unknown, add --missing-phenotype 0."
        )
    if not column.in_pedigree and zeros > max(1, min(twos, UNKNOWN_SHARE * (zeros + ones + twos))):
        raise InputError(
            f"{column.source}: {column.name} is 0 for {zeros} people, and else 1 or 2. If 0 means "
            "unknown, add --missing-phenotype 0; for three classes, --multiclass; for a trait, add 10."
        )


def _check_is_trait(column: Column, distinct: list[float], odd: np.ndarray, n_known: int) -> None:
    """Refuse a status with stray values or in another code, which PLINK would take for a trait."""
    beyond = [value for value in distinct if value not in (0, 1, 2)]
    next_grades = beyond == list(range(3, 3 + len(beyond))) and 2 in distinct
    rare = odd.sum() < max(2, STRAY_SHARE * n_known)
    if len(distinct) - len(beyond) >= 2 and (rare or (len(beyond) <= 2 and not next_grades)):
        raise InputError(
            f"{column.cite(column.text[odd][0])}, in what looks like case-control status. Correct it, "
            "or name it with --missing-phenotype. For a quantitative trait, add 10 to every value."
        )
    if len(distinct) == 2:
        raise InputError(
            f"{column.source}: {column.name} is {distinct[0]:g} or {distinct[1]:g}. "
            "Say which marks a case with --case."
        )
