"""Classifiers in which a discrete attribute depends on the class and on one other attribute."""

from abc import abstractmethod
from dataclasses import dataclass
from itertools import combinations

import numpy as np

from ._attributes import Discretiser, Kind, Matrix
from ._checks import check_integer
from ._classifier import Classifier, members_of
from ._forest import Forest
from ._tables import Array, count, information


class OneTree(Classifier):
    """A classifier whose attributes form one tree, `parents_`: column -> its parent column."""

    @abstractmethod
    def _choose_parents(self, codes: Array, sizes: list[int], labels: Array) -> dict[int, int]: ...

    def _fit(self, X: Matrix, kinds: list[Kind], labels: Array) -> None:
        self._columns = Discretiser()
        codes, sizes = self._columns.learn(X, kinds), self._columns.sizes
        self.parents_ = self._choose_parents(codes, sizes, labels)
        self._tree = Forest(codes, sizes, self.parents_, members_of(labels), self.smoothing)

    def _log_likelihood(self, X: Matrix) -> Array:
        return self._tree.log_likelihood(self._columns.read(X))


@dataclass(eq=False, kw_only=True)
class SPODE(OneTree):
    """Every attribute depends on the class and on the column numbered `parent`.

    The other parameters are those of `NaiveBayes`; a kind is "categorical" or `Bins`.
    """

    parent: int = 0

    def _choose_parents(self, codes: Array, sizes: list[int], labels: Array) -> dict[int, int]:
        check_integer("parent", self.parent, 0)
        if self.parent >= len(sizes):
            raise ValueError(f"parent is {self.parent}, but the last column is {len(sizes) - 1}")
        return _star(int(self.parent), len(sizes))


class TAN(OneTree):
    """Attributes joined by the maximum spanning tree of their mutual information given the class.

    The root is column 0. The parameters are those of `NaiveBayes`; a kind is "categorical"
    or `Bins`.
    """

    def _choose_parents(self, codes: Array, sizes: list[int], labels: Array) -> dict[int, int]:
        gain = np.zeros((len(sizes), len(sizes)))
        for i, j in combinations(range(len(sizes)), 2):
            counts = count([labels, codes[i], codes[j]], [len(self.classes_), sizes[i], sizes[j]])
            gain[i, j] = gain[j, i] = information(counts) / max(1, counts.sum())
        parents = {}
        nearest = dict.fromkeys(range(1, len(sizes)), 0)  # Prim: the best link into the tree
        while nearest:
            new = max(nearest, key=lambda j: gain[nearest[j], j])
            parents[new] = nearest.pop(new)
            nearest = {j: new if gain[new, j] > gain[i, j] else i for j, i in nearest.items()}
        return dict(sorted(parents.items()))


@dataclass(eq=False, kw_only=True)
class AODE(Classifier):
    """The mean of the SPODEs whose parent's value occurs in at least `min_rows` training rows.

    A row with no such value is left to naive Bayes. The other parameters are those of
    `NaiveBayes`; a kind is "categorical" or `Bins`.
    """

    min_rows: int = 1

    def _fit(self, X: Matrix, kinds: list[Kind], labels: Array) -> None:
        check_integer("min_rows", self.min_rows, 1)
        self._columns = Discretiser()
        codes, sizes = self._columns.learn(X, kinds), self._columns.sizes
        classes = members_of(labels)
        self._naive = Forest(codes, sizes, {}, classes, self.smoothing)
        self._stars = [
            Forest(codes, sizes, _star(j, len(sizes)), classes, self.smoothing)
            for j in range(len(sizes))
        ]
        self._common = [count([codes[j]], [n]) >= self.min_rows for j, n in enumerate(sizes)]

    def _log_likelihood(self, X: Matrix) -> Array:
        codes = self._columns.read(X)
        total = np.full((len(self.classes_), codes.shape[1]), -np.inf)
        voters = np.zeros(codes.shape[1])
        for column, star, common in zip(codes, self._stars, self._common, strict=True):
            rows = np.flatnonzero((column >= 0) & common[column])
            votes = star.log_likelihood(codes.take(rows, axis=1))
            total[:, rows] = np.logaddexp(total[:, rows], votes)
            voters[rows] += 1
        total[:, voters == 0] = self._naive.log_likelihood(codes[:, voters == 0])
        return np.asarray(total - np.log(np.maximum(voters, 1)))


def _star(centre: int, width: int) -> dict[int, int]:
    return {j: centre for j in range(width) if j != centre}
