"""The likelihood of rows with missing values, and the counts to expect of them."""

from collections.abc import Iterator, Mapping

import numpy as np

from ._elimination import Elimination, LogTables
from ._graph import Family, neighbours_of, reachable
from ._sample import Sample
from ._tables import Array, blocks, rows_by_code


class Expectation:
    """The E-step. Missing nodes of a row interact only through shared families, so each linked
    group of them, a gap, is summed out alone, and at once for all the rows that have that gap.
    """

    def __init__(self, sample: Sample, tables: LogTables) -> None:
        self.observed = {family: sample.count(family) for family in tables}
        self.gaps: list[tuple[Elimination, dict[str, Array], Array]] = []
        for gap, rows in _gaps(sample.codes, neighbours_of(tables)).items():
            near = {family: table for family, table in tables.items() if not gap.isdisjoint(family)}
            border = list(dict.fromkeys(n for family in near for n in family if n not in gap))
            codes = np.array([sample.codes[node][rows] for node in border], dtype=np.int32)
            cases, groups = _distinct(codes.reshape(len(border), len(rows)))
            plan, weights = Elimination(near, border), np.bincount(groups)
            for block in blocks(len(weights), plan.cells):
                named = dict(zip(border, cases[:, block], strict=True))
                self.gaps.append((plan, named, weights[block]))

    def log_likelihood(self, tables: LogTables) -> float:
        gaps = sum(weights @ plan.joint(tables, cases) for plan, cases, weights in self.gaps)
        return self._observed_fit(tables) + float(gaps)

    def counts(self, tables: LogTables) -> tuple[float, dict[Family, Array]]:
        """The log-likelihood, and the expected counts of each family."""
        fit = self._observed_fit(tables)
        counts = {family: seen.astype(float) for family, seen in self.observed.items()}
        for plan, cases, weights in self.gaps:
            total, conditionals = plan.conditionals(tables, cases)
            fit += float(weights @ total)
            for family, posterior in plan.posteriors(conditionals):
                *cells, shares = np.broadcast_arrays(
                    *plan.index(family, cases), (posterior.T * weights).T
                )
                np.add.at(counts[family], tuple(cells), shares)
        return fit, counts

    def _observed_fit(self, tables: LogTables) -> float:
        return float(sum(n[n > 0] @ tables[family][n > 0] for family, n in self.observed.items()))


def _gaps(codes: Mapping[str, Array], links: Mapping[str, set[str]]) -> dict[frozenset[str], Array]:
    """The rows that have each gap."""
    patterns, groups = _distinct(np.array([column < 0 for column in codes.values()]))
    nodes, gaps = list(codes), dict[frozenset[str], list[Array]]()
    for pattern, rows in zip(patterns.T, rows_by_code(groups), strict=True):
        for gap in _linked_groups([nodes[i] for i in np.flatnonzero(pattern)], links):
            gaps.setdefault(gap, []).append(rows)
    return {gap: np.concatenate(rows) for gap, rows in gaps.items()}


def _linked_groups(nodes: list[str], links: Mapping[str, set[str]]) -> Iterator[frozenset[str]]:
    left = set(nodes)
    within = {node: links[node] & left for node in nodes}
    for node in nodes:
        if node in left:
            group = frozenset(reachable([node], within))
            left -= group
            yield group


def _distinct(codes: Array) -> tuple[Array, Array]:
    """The distinct cases (columns) of `codes`, and which of them each case is."""
    groups = np.zeros(codes.shape[1], dtype=np.int64)
    for row in codes:
        if groups.max() >= 2**31:  # renumber, so that the next product fits
            groups = np.unique(groups, return_inverse=True)[1]
        groups = groups * (int(row.max()) + 1) + row
    _, first, groups = np.unique(groups, return_index=True, return_inverse=True)
    return codes[:, first], groups
