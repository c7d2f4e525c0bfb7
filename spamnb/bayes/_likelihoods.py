"""The factors of naive Bayes: P(columns | class) for each kind of column."""

from collections.abc import Sequence
from typing import Any, Protocol

import numpy as np

from ._attributes import Discretiser, Kind, Matrix, dense
from ._classifier import Members
from ._forest import Forest
from ._tables import Array, blocks, log, normalise
from ._values import LARGEST, numbers

LEAST_DEVIATION = 1e-6  # as a share of the column's range


class Likelihood(Protocol):
    log_tables: list[Array]  # those that smoothing applies to

    def learn(self, X: Matrix, kinds: Sequence[Kind]) -> Any:
        """Learn what does not depend on the labels, and return `read(X)`."""

    def read(self, X: Matrix) -> Any:
        """Check columns and put them in the form that the next two methods take."""

    def fit(self, data: Any, classes: Sequence[Members], smoothing: float) -> None: ...

    def log_likelihood(self, data: Any) -> Array: ...


class Discrete(Discretiser):
    """A table for each categorical or binned column."""

    def fit(self, data: Array, classes: Sequence[Members], smoothing: float) -> None:
        self.forest = Forest(data, self.sizes, {}, classes, smoothing)
        self.log_tables = self.forest.log_tables

    def log_likelihood(self, data: Array) -> Array:
        return self.forest.log_likelihood(data)


class Counts:
    """One multinomial over all the columns. A sparse matrix stays sparse."""

    def learn(self, X: Matrix, kinds: Sequence[Kind]) -> Matrix:
        return self.read(X)

    def read(self, X: Matrix) -> Matrix:
        sparse = not isinstance(X, np.ndarray)
        values = np.nan_to_num(numbers(X.data if sparse else X))
        if (least := values.min(initial=0)) < 0:
            raise ValueError(f"a count cannot be negative, as {least:g} is")
        return type(X)((values, X.indices, X.indptr), X.shape) if sparse else values

    def fit(self, data: Matrix, classes: Sequence[Members], smoothing: float) -> None:
        table = normalise(np.array([weights @ data[rows] for rows, weights in classes]), smoothing)
        self.log_tables = [log(table)]

    def log_likelihood(self, data: Matrix) -> Array:
        table = self.log_tables[0].T
        never = np.isneginf(table)  # kept out of the product, where 0 * -inf would be NaN
        total = data @ np.where(never, 0, table)
        if never.any():
            total[data @ never > 0] = -np.inf
        return np.asarray(total.T)


class Gaussian:
    """A normal density for each class and column. A constant column is left out."""

    def learn(self, X: Matrix, kinds: Sequence[Kind]) -> Array:
        values = numbers(dense(X))
        spread = np.fmax.reduce(values) - np.fmin.reduce(values)
        self.varies = spread > 1 / LARGEST
        self.floor = LEAST_DEVIATION * spread[self.varies]
        return self._varying(values)

    def read(self, X: Matrix) -> Array:
        return self._varying(numbers(dense(X)))

    def fit(self, data: Array, classes: Sequence[Members], smoothing: float) -> None:
        moments = np.array([_moments(data, members) for members in classes])
        if (unseen := np.isnan(moments)).any():
            everyone = Members(np.arange(len(data)), np.ones(len(data)))
            moments = np.where(unseen, _moments(data, everyone), moments)
        self.means = moments[:, 0]
        self.deviations = np.maximum(np.sqrt(moments[:, 1]), self.floor)
        self.log_tables: list[Array] = []

    def log_likelihood(self, data: Array) -> Array:
        columns = np.ascontiguousarray(data.T)
        missing = np.isnan(columns)
        total = -np.log(self.deviations * np.sqrt(2 * np.pi)) @ ~missing
        gaps = np.flatnonzero(missing)
        with np.errstate(over="ignore"):
            for k, (mean, deviation) in enumerate(zip(self.means, self.deviations, strict=True)):
                z = columns - mean[:, None]
                z *= 1 / deviation[:, None]
                z.put(gaps, 0)
                total[k] -= np.einsum("ji,ji->i", z, z) / 2
        return np.asarray(total)

    def _varying(self, values: Array) -> Array:
        return values if self.varies.all() else values[:, self.varies]


def _moments(data: Array, members: Members) -> Array:
    """The mean and variance of each column over a class; NaN where the class has no value."""
    sums = []  # for each block of rows: the weight, the mean, the sum of squares about that mean
    for block in blocks(len(members.rows), 16 * (data.shape[1] + 1)):
        values, weights = data[members.rows[block]], members.weights[block]
        missing = np.isnan(values)
        gaps = np.flatnonzero(missing)
        values.put(gaps, 0)
        weight = weights @ ~missing if len(gaps) else np.full(data.shape[1], weights.sum())
        mean = weights @ values / np.where(weight > 0, weight, 1)
        values -= mean
        values.put(gaps, 0)
        sums.append((weight, mean, weights @ np.square(values, out=values)))
    weight, means, squares = np.array(sums).swapaxes(0, 1)
    with np.errstate(invalid="ignore"):
        mean = (weight * means).sum(axis=0) / weight.sum(axis=0)
        variance = (squares + weight * (means - mean) ** 2).sum(axis=0) / weight.sum(axis=0)
    return np.array([mean, variance])
