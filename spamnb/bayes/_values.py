"""From the caller's values, which may be strings or missing, to codes and numbers."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from ._tables import Array

LARGEST = 1e100  # sums of squares of such numbers still fit a double


def as_array(values: Any) -> Array:
    """Like `np.asarray`, but a list that mixes strings with numbers or NaN keeps them apart."""
    if np.ma.isMaskedArray(values):
        values = values.tolist()
    return np.asarray(values, dtype=None if hasattr(values, "__array__") else object)


def is_missing(value: Any) -> bool:
    try:
        return value is None or bool(value != value)
    except TypeError:  # pandas.NA is neither equal nor unequal to itself
        return True


def numbers(values: Array) -> Array:
    """Read values as doubles, the missing ones as NaN."""
    if values.dtype.kind == "c":
        raise ValueError("a numeric attribute cannot be complex")
    try:
        if values.dtype == object:
            values = np.where(np.vectorize(is_missing, otypes=[bool])(values), np.nan, values)
        values = values.astype(float, copy=False)
    except (TypeError, ValueError, OverflowError) as error:
        raise ValueError(f"a numeric attribute needs numbers: {error}") from None
    for extreme in (np.fmin, np.fmax):
        if abs(value := extreme.reduce(values, axis=None, initial=0)) > LARGEST:
            raise ValueError(f"a numeric attribute must lie within ±{LARGEST:g}, not at {value}")
    return values


class Codebook:
    """The values of a discrete variable, numbered in the order given."""

    def __init__(self, values: Iterable[Any]) -> None:
        self.values = tuple(values)
        self.codes = {value: code for code, value in enumerate(self.values)}

    def __len__(self) -> int:
        return len(self.values)

    @classmethod
    def learn(cls, column: Array) -> tuple["Codebook", Array]:
        """Number a column's values in sorted order; return the book and the column's codes."""
        distinct, positions = _factorise(column)
        seen = [distinct[i] for i in np.flatnonzero(np.bincount(positions))]
        values = [value for value in seen if not is_missing(value)]
        try:
            book = cls(sorted(values))
        except TypeError:
            book = cls(sorted(values, key=repr))
        return book, book._look_up(distinct).take(positions)

    def encode(self, column: Array) -> Array:
        """The code of each value, or -1 for one that is missing or not in the book."""
        distinct, positions = _factorise(column)
        return self._look_up(distinct).take(positions)

    def array(self) -> Array:
        """The values, under a native dtype only if that leaves them as they are."""
        if all(map(np.isscalar, self.values)):
            native = np.array(self.values)
            if native.tolist() == list(self.values):
                return native
        return np.fromiter(self.values, dtype=object)

    def _look_up(self, values: list[Any]) -> Array:
        return np.array([self.codes.get(value, -1) for value in values], dtype=np.int32)


def _factorise(column: Array) -> tuple[list[Any], Array]:
    """A list without repeats that covers a column's values, and each row's position in it."""
    column = np.ascontiguousarray(column)
    if np.can_cast(column.dtype, np.intp) and column.dtype != bool:
        low, high = int(column.min()), int(column.max())
        if high - low < len(column):
            return list(range(low, high + 1)), np.subtract(column, low, dtype=np.intp)
    if column.dtype.kind in "biuf":
        distinct = np.unique(column)
        return distinct.tolist(), distinct.searchsorted(column)
    seen: dict[Any, int] = {}
    try:
        positions = [seen.setdefault(value, len(seen)) for value in column.tolist()]
    except TypeError as error:
        raise ValueError(f"a discrete value must be hashable, as a string is: {error}") from None
    return list(seen), np.array(positions, dtype=np.intp)
