"""Discrete attributes that each depend on the class and on at most one other attribute."""

import math
from collections.abc import Mapping, Sequence
from graphlib import TopologicalSorter

import numpy as np

from ._classifier import Members
from ._tables import Array, blocks, check_size, count, log, normalise, scaled_exp


class Forest:
    """P(codes | class), where `parents` maps an attribute to the one that it depends on.

    Naive Bayes has no such links, SPODE a star of them, and TAN a tree.
    """

    def __init__(
        self,
        codes: Array,
        sizes: Sequence[int],
        parents: Mapping[int, int],
        classes: Sequence[Members],
        smoothing: float,
    ) -> None:
        self.parents = parents
        self.log_tables: list[Array] = []  # [class, parent's value, own value]
        for j, size in enumerate(sizes):
            family = [parents[j], j] if j in parents else [j]
            shape = [sizes[i] for i in family]
            check_size(len(classes) * math.prod(shape), f"column {j}")
            counts = [
                count([codes[i].take(rows) for i in family], shape, weights)
                for rows, weights in classes
            ]
            table = normalise(np.array(counts), smoothing)
            self.log_tables.append(log(table).reshape(len(classes), -1, size))

    def log_likelihood(self, codes: Array) -> Array:
        total = np.zeros((len(self.log_tables[0]), codes.shape[1]))
        for j, table in enumerate(self.log_tables):
            cells = codes[j].astype(np.intp)
            if j in self.parents:
                cells += codes[self.parents[j]] * table.shape[2]
            terms = table.reshape(len(table), -1).take(cells, axis=1, mode="clip")
            terms[:, np.flatnonzero(codes[j] < 0)] = 0
            total += terms
        orphaned = np.flatnonzero((codes[list(set(self.parents.values()))] < 0).any(axis=0))
        widest = max(table.shape[2] for table in self.log_tables)
        for block in blocks(len(orphaned), len(total) * widest):
            total[:, orphaned[block]] = self._sum_out(codes[:, orphaned[block]])
        return total

    def _sum_out(self, codes: Array) -> Array:
        """Sum over all that the missing values could be, from the leaves to the roots."""
        order = TopologicalSorter({j: [self.parents.get(j, -1)] for j in range(len(codes))})
        below: dict[int, Array] = {}  # log P(descendants | class, value) as [class, row, value]
        for j in reversed(list(order.static_order())[1:]):  # -1, first, is the roots' parent
            table, column = self.log_tables[j], codes[j][None, :, None]
            allowed = (column < 0) | (column == np.arange(table.shape[2]))
            values, scale = scaled_exp(log(allowed.astype(float)) + below.pop(j, 0), axis=2)
            message = log(values @ np.exp(table).swapaxes(1, 2)) + scale
            parent = self.parents.get(j, -1)
            below[parent] = below.get(parent, 0) + message
        return below[-1][:, :, 0]
