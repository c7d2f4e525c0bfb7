"""Exact inference by variable elimination, in log space and for many cases at once."""

import heapq
import math
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from ._graph import Family, neighbours_of
from ._tables import Array, check_size, log_sum

LogTables = Mapping[Family, Array]
Cases = Mapping[str, Array]  # for each observed node, its code in each case


class Factor(NamedTuple):
    """Logarithms with an axis for the case, then one for each node, in order of elimination."""

    scope: Family
    logs: Array

    def spread(self, wider: Family) -> Array:
        return np.expand_dims(self.logs, _extra_axes(wider, self.scope))

    def marginal(self, narrower: Family) -> "Factor":
        logs = self.logs
        for axis in reversed(_extra_axes(self.scope, narrower)):
            logs = log_sum(logs, axis)
        return Factor(narrower, logs)


class Elimination:
    """A plan to sum the product of some tables over the nodes neither observed nor kept."""

    def __init__(self, tables: LogTables, observed: Collection[str], keep: Family = ()) -> None:
        self.sizes = {n: s for f, t in tables.items() for n, s in zip(f, t.shape, strict=True)}
        hidden = {family: tuple(n for n in family if n not in observed) for family in tables}
        self.order = _order(hidden.values(), self.sizes, keep)
        self.rank = {node: rank for rank, node in enumerate([*self.order, *keep])}
        self.scopes = {family: self._sorted(scope) for family, scope in hidden.items()}
        self.cells = sum(self.order.values())  # of all the steps' tables, for one case

    def index(self, family: Family, cases: Cases) -> tuple[Array, ...]:
        """The cells of a family's table that agree with each case, laid out as a factor."""
        scope = self.scopes[family]
        first, *axes = np.ix_([0], *(range(self.sizes[node]) for node in scope))
        free = dict(zip(scope, axes, strict=True))
        return tuple(
            free[n] if n in free else cases[n].reshape(-1, *first.shape[1:]) for n in family
        )

    def joint(self, tables: LogTables, cases: Cases, steps: list[Factor] | None = None) -> Array:
        """log P(kept, observed). `steps` gathers P(node | later nodes, observed) for each node."""
        buckets: list[list[Factor]] = [[] for _ in range(len(self.order) + 1)]

        def file(factor: Factor) -> None:
            first = factor.scope[0] if factor.scope else None
            buckets[self.rank[first] if first in self.order else -1].append(factor)

        for family, scope in self.scopes.items():
            file(Factor(scope, tables[family][self.index(family, cases)]))
        for bucket in buckets[:-1]:
            product = self._multiply(bucket)
            bucket.clear()
            message = product.marginal(product.scope[1:])
            file(message)
            if steps is not None:
                total = np.nan_to_num(message.spread(product.scope), neginf=0)
                steps.append(Factor(product.scope, product.logs - total))
        return self._multiply(buckets[-1]).logs

    def conditionals(self, tables: LogTables, cases: Cases) -> tuple[Array, list[Factor]]:
        """log P(observed), and the posterior as a chain of conditionals, last node first."""
        check_size(self.cells, "exact inference")
        steps: list[Factor] = []
        return self.joint(tables, cases, steps), steps[::-1]

    def posteriors(self, conditionals: Sequence[Factor]) -> Iterator[tuple[Family, Array]]:
        """P(hidden members | observed) for each family, laid out like its `index`."""
        beliefs: dict[str, Factor] = {}
        for scope, logs in conditionals:
            given = beliefs[scope[1]].marginal(scope[1:]).spread(scope) if scope[1:] else 0
            beliefs[scope[0]] = Factor(scope, logs + given)
        for family, scope in self.scopes.items():
            yield family, np.exp(beliefs[scope[0]].marginal(scope).logs)

    def _multiply(self, factors: Sequence[Factor]) -> Factor:
        scope = self._sorted({node for factor in factors for node in factor.scope})
        return Factor(scope, sum((factor.spread(scope) for factor in factors), np.zeros(1)))

    def _sorted(self, nodes: Iterable[str]) -> Family:
        return tuple(sorted(nodes, key=self.rank.__getitem__))


def check_possible(log_probability: Array) -> None:
    if np.isneginf(log_probability).all():
        raise ValueError("the evidence is impossible: its probability in this network is 0")


def _order(scopes: Iterable[Family], sizes: Mapping[str, int], keep: Family) -> dict[str, int]:
    """The nodes to eliminate, the cheapest first, each with the size of the table that it needs."""
    links = neighbours_of(scopes)
    position = {node: i for i, node in enumerate(sizes)}
    cells = {n: sizes[n] * math.prod(sizes[other] for other in links[n]) for n in links}
    heap = sorted((cells[node], position[node], node) for node in links)
    order: dict[str, int] = {}
    while heap:
        cost, _, node = heapq.heappop(heap)
        if node in order or node in keep or cost != cells[node]:
            continue
        check_size(cost, "exact inference")
        order[node] = cost
        for other in links[node]:
            new = links[node] - links[other] - {other}
            links[other] |= new
            links[other].remove(node)
            cells[other] = cells[other] // sizes[node] * math.prod(sizes[n] for n in new)
            heapq.heappush(heap, (cells[other], position[other], other))
    return order


def _extra_axes(wider: Family, narrower: Family) -> tuple[int, ...]:
    return tuple(axis for axis, node in enumerate(wider, 1) if node not in narrower)
