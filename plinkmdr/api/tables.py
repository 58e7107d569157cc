"""Outcomes, covariates and other tables about people, from Python's containers. pandas is never imported."""

import sys
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from plinkmdr.base.errors import InputError
from plinkmdr.base.records import Samples
from plinkmdr.cohort.settings import GivenTable
from plinkmdr.readers.rows import key
from plinkmdr.readers.source import GenotypeArray

TRANSPOSED = "The genotypes must be samples x variants: transpose them."

Columns = dict[str, list[Any]]


@dataclass(frozen=True)
class KnownRows:
    """What is known of the genotypes' rows, for matching a table that has no IID column."""

    have_ids: bool
    indexes: list[Any]  # of each pandas object so far that has a row for each, in their order
    array: GenotypeArray | None = None


def index_of(given: Any) -> Any:
    return given.index if hasattr(given, "iloc") else None


def holds_ids(index: Any) -> bool:
    """An index of whole numbers with no name only counts rows."""
    return index.dtype.kind not in "iu" or index.name is not None


def columns_of(given: Any, stem: str) -> Columns:
    """A frame's or a mapping's columns, or a matrix's as STEM1, STEM2..., or a vector as STEM."""
    if isinstance(given, Mapping) or hasattr(given, "columns"):
        names = list(getattr(given, "columns", given))
        if len(set(map(str, names))) < len(names):
            raise InputError(f"A table has two columns called {max(names, key=names.count)!r}. Rename one.")
        return {str(name): _values(given[name]) for name in names}
    if getattr(given, "ndim", 1) == 1 and not _is_nested(given):
        return {stem: _values(given)}
    matrix = np.asanyarray(given, object)
    if matrix.ndim != 2:
        raise InputError(f"The values given as {stem} have the shape {matrix.shape}. Give one row a sample.")
    return {f"{stem}{at}": _values(column) for at, column in enumerate(matrix.T, 1)}


def _is_nested(given: Any) -> bool:
    return isinstance(given, list | tuple) and bool(given) and np.ndim(given[0]) > 0


def _values(column: Any) -> list[Any]:
    """None for what is missing, and 1 or 0 for a bool."""
    if isinstance(column, str) or not hasattr(column, "__iter__"):
        raise InputError(f"{column!r} is one value, where a column of them is needed.")
    if hasattr(column, "__array__") and not hasattr(column, "tolist"):  # such as xarray's
        column = np.asarray(column)
    gap = getattr(sys.modules.get("pandas"), "NA", None)
    return [
        None
        if value is gap or value != value
        else int(value)
        if isinstance(value, bool | np.bool_)
        else value
        for value in (column.tolist() if hasattr(column, "tolist") else column)
    ]


def id_list(argument: str, given: Any) -> GivenTable:
    """keep= or remove=: a table with IID, or a list of IIDs."""
    if np.ndim(given) == 1 and np.asarray(given).dtype == bool:
        raise InputError(f"{argument}= takes IDs, not a mask. Give the IIDs that the mask selects.")
    return columns_of(given, "IID")


def value_columns(argument: str, given: Any) -> Columns:
    """A vector takes a Series' name, or else the argument's."""
    name = getattr(given, "name", None) if getattr(given, "ndim", 0) == 1 else None
    return columns_of(given, name if isinstance(name, str) else argument.upper())


def has_iid(columns: Columns) -> bool:
    return "IID" in map(key, columns)


def sample_table(argument: str, given: Any, rows: KnownRows) -> GivenTable:
    """Matched by its IID column, or by an index of IDs, or else row for row."""
    columns, index = value_columns(argument, given), index_of(given)
    if has_iid(columns):
        return columns
    lengths = {len(values) for values in columns.values()}
    array = rows.array
    transposed = array is not None and lengths == {len(array.variants)} != {len(array.samples)}
    if index is not None and not any(index.equals(other) for other in rows.indexes):
        if array is not None and set(map(str, index)) <= set(array.variants.id):
            raise InputError(f"The index of {argument}= names the columns of the genotypes. {TRANSPOSED}")
        if holds_ids(index) and rows.have_ids:
            return columns_of(index.to_frame() if index.nlevels > 1 else index, "IID") | columns
        renumbered = rows.have_ids and index.tolist() != list(range(len(index)))
        if (rows.indexes or renumbered) and not transposed:
            raise InputError(
                f"The index of {argument}= differs from the other data's, and there are no IDs to match by. "
                "Give all the same index, or pass .to_numpy() if they are in the same order."
            )
        rows.indexes.append(index)

    def row_for_row(samples: Samples) -> Columns:
        for length in lengths - {len(samples)}:
            raise InputError(
                f"{argument}= has {length} rows, but the genotypes have {len(samples)} samples. "
                + (TRANSPOSED if transposed else "Give one for each, in their order, or match them by IID.")
            )
        return {"FID": samples.fid.tolist(), "IID": samples.iid.tolist()} | columns

    return row_for_row
