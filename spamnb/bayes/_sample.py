"""The states of a network's nodes, and rows of data coded by them."""

from collections.abc import Hashable, Mapping, Sequence
from typing import Any

import numpy as np

from ._graph import Family
from ._tables import Array, count
from ._values import Codebook, as_array, is_missing

Columns = Any  # a mapping from each node to its values, or a data frame
States = Mapping[str, Sequence[Any]]


def codebook(node: str, states: Sequence[Any]) -> Codebook:
    """Check and number the states declared for a node."""
    if (values := as_array(states)).ndim != 1 or not values.size:
        raise ValueError(f"the states of {node!r} must be a list of values, not {states!r}")
    book = Codebook(values.tolist())
    if len(book.codes) < len(book) or any(map(is_missing, book.values)):
        raise ValueError(f"the states of {node!r} must be distinct and not missing: {states!r}")
    return book


def code_of(node: str, book: Codebook, value: Any) -> int:
    if not isinstance(value, Hashable) or value not in book.codes:
        raise ValueError(f"{node!r} has no state {value!r}; it has {list(book.values)}")
    return book.codes[value]


class Sample:
    """Columns of codes. A node in `states` alone is missing from every row."""

    def __init__(self, data: Columns, states: States) -> None:
        if not hasattr(data, "keys"):
            raise ValueError(f"data must map nodes to columns, not be a {type(data).__name__}")
        columns = {node: as_array(data[node]) for node in data}
        shapes = sorted({column.shape for column in columns.values()})
        if len(shapes) != 1 or len(shapes[0]) != 1 or shapes[0] == (0,):
            raise ValueError(f"data needs columns of one length above 0, not of shapes {shapes}")
        self.books = {node: codebook(node, values) for node, values in states.items()}
        self.codes = {node: np.full(shapes[0], -1, dtype=np.int32) for node in states}
        for node, column in columns.items():
            seen, codes = Codebook.learn(column)
            book = self.books.setdefault(node, seen)
            if not book:
                raise ValueError(f"{node!r} has no values in the data")
            declared = [code_of(node, book, value) for value in seen.values]
            self.codes[node] = np.array([*declared, -1], dtype=np.int32)[codes]

    def count(self, nodes: Family) -> Array:
        """Tally the rows in which all these nodes are observed."""
        return count([self.codes[n] for n in nodes], [len(self.books[n]) for n in nodes])


def complete_rows(data: Columns) -> tuple[Sample, int]:
    """The rows that have no missing value, and how many they are."""
    sample = Sample(data, {})
    whole = np.all([codes >= 0 for codes in sample.codes.values()], axis=0)
    if not whole.any():
        raise ValueError("learning a structure needs complete rows, and the data has none")
    sample.codes = {node: codes[whole] for node, codes in sample.codes.items()}
    return sample, int(whole.sum())
