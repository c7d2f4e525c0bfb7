"""The kinds of attribute, and how a classifier reads its columns of each kind."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from ._checks import check_integer, finite_array
from ._tables import Array
from ._values import Codebook, as_array, numbers

Matrix = Any  # a 2-D NumPy array, or a SciPy sparse matrix


@dataclass(frozen=True)
class Bins:
    """A numeric attribute cut into so many equally full bins, or at the given split points.

    A value that equals a split point falls in the lower bin.
    """

    splits: int | Sequence[float]

    def __post_init__(self) -> None:
        if np.ndim(self.splits) == 0:
            check_integer("the number of bins", self.splits, 2)
        elif (np.diff(finite_array("splits", self.splits, [np.size(self.splits)])) <= 0).any():
            raise ValueError(f"split points must increase, unlike {self.splits!r}")


Kind = str | Bins


def kinds_of(kinds: Any, width: int, names: Sequence[str]) -> list[Kind]:
    """One kind for each column: `Bins` or one of `names`."""
    each = [kinds] * width if as_array(kinds).ndim == 0 else list(kinds)
    if len(each) != width:
        raise ValueError(f"kinds has {len(each)} entries for {width} columns")
    for kind in each:
        if not isinstance(kind, Bins) and kind not in names:
            raise ValueError(f"a kind must be Bins(...) or one of {list(names)}, not {kind!r}")
    return each


def as_matrix(X: Any) -> Matrix:
    matrix = X.tocsr() if hasattr(X, "tocsr") else as_array(X)
    if matrix.ndim != 2 or 0 in matrix.shape:
        raise ValueError(f"X must be one or more rows of equal length, not of shape {matrix.shape}")
    return matrix


def dense(X: Matrix) -> Array:
    return np.asarray(X if isinstance(X, np.ndarray) else X.toarray())


class Intervals:
    """The codebook of a binned attribute."""

    def __init__(self, bins: Bins, column: Array) -> None:
        self.splits = np.asarray(bins.splits)
        if self.splits.ndim == 0:
            self.splits = self._quantiles(numbers(column), int(self.splits))

    def __len__(self) -> int:
        return len(self.splits) + 1

    def encode(self, column: Array) -> Array:
        values = numbers(column)
        return np.where(np.isnan(values), -1, self.splits.searchsorted(values))

    @staticmethod
    def _quantiles(values: Array, bins: int) -> Array:
        values = np.sort(values[~np.isnan(values)])
        if not len(values) or values[0] == values[-1]:
            return values[:0]
        bins = min(bins, len(values))
        ranks = np.arange(1, bins) * len(values) // bins
        # However common the largest value is, it is kept apart from the rest.
        return np.unique(values[np.minimum(ranks, values.searchsorted(values[-1])) - 1])


class Discretiser:
    """Turns categorical and binned columns into codes, one row of codes for each column."""

    def __init__(self) -> None:
        self.books: list[Codebook | Intervals] = []

    @property
    def sizes(self) -> list[int]:
        return [max(1, len(book)) for book in self.books]

    def learn(self, X: Matrix, kinds: Sequence[Kind]) -> Array:
        codes = np.empty(X.shape[::-1], dtype=np.int32)
        for j, (column, kind) in enumerate(zip(dense(X).T, kinds, strict=True)):
            book: Codebook | Intervals
            if isinstance(kind, Bins):
                book = Intervals(kind, column)
                codes[j] = book.encode(column)
            else:
                book, codes[j] = Codebook.learn(column)
            self.books.append(book)
        return codes

    def read(self, X: Matrix) -> Array:
        pairs = zip(self.books, dense(X).T, strict=True)
        return np.array([book.encode(column) for book, column in pairs])
