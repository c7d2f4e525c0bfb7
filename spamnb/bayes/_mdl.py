"""A network's structure by minimum description length."""

import math
from collections.abc import Iterator
from functools import cache
from itertools import permutations

from ._graph import Family, Parents, families_of, reachable
from ._sample import Columns, complete_rows
from ._tables import fit_of

Graph = dict[str, frozenset[str]]

PATIENCE = 50  # steps without a new best graph before the search ends


class Lengths:
    """The description length of each family, in nats."""

    def __init__(self, data: Columns) -> None:
        self.sample, self.rows = complete_rows(data)
        self.sizes = {node: len(book) for node, book in self.sample.books.items()}

    def of_table(self, family: Family) -> float:
        *parents, own = (self.sizes[node] for node in family)
        return math.log(self.rows) / 2 * math.prod(parents) * (own - 1)

    def total(self, family: Family) -> float:
        return self.of_table(family) - fit_of(self.sample.count(family))


def mdl_score(data: Columns, parents: Parents) -> float:
    """(ln N / 2) * free parameters - log-likelihood, on the N complete rows. Lower is better."""
    lengths = Lengths(data)
    return sum(lengths.total(family) for family in families_of(lengths.sizes, parents))


def mdl_structure(data: Columns) -> dict[str, tuple[str, ...]]:
    """Each node's parents, by a tabu search for the lowest `mdl_score`."""
    lengths = Lengths(data)
    nodes = list(lengths.sizes)
    alone = {node: lengths.total((node,)) for node in nodes}

    def ordered(parents: frozenset[str]) -> Family:
        return tuple(node for node in nodes if node in parents)

    @cache
    def length(node: str, parents: frozenset[str]) -> float:
        family = (*ordered(parents), node)
        if parents and lengths.of_table(family) >= alone[node]:
            return math.inf  # even a perfect fit could not pay for this table
        return lengths.total(family)

    def change(move: Graph) -> float:
        # Rounded, so that equivalent graphs tie and the order of the columns decides.
        return round(sum(length(n, move[n]) - length(n, graph[n]) for n in move), 6)

    graph: Graph = dict.fromkeys(nodes, frozenset())
    best, excess, idle = graph, 0.0, 0
    visited = {tuple(graph.values())}
    while idle < PATIENCE:
        moves = sorted(_moves(graph), key=change)
        move = next((m for m in moves if tuple((graph | m).values()) not in visited), None)
        if move is None or change(move) == math.inf:
            break
        graph, excess, idle = graph | move, excess + change(move), idle + 1
        visited.add(tuple(graph.values()))
        if excess < -1e-4:
            best, excess, idle = graph, 0.0, 0
    return {node: ordered(parents) for node, parents in best.items()}


def _moves(graph: Graph) -> Iterator[Graph]:
    """The new parents after each addition, removal or reversal of an edge that makes no cycle."""
    above = {node: reachable(parents, graph) for node, parents in graph.items()}
    for source, node in permutations(graph, 2):
        if source in graph[node]:
            others = graph[node] - {source}
            yield {node: others}
            if not any(source in above[other] for other in others):
                yield {node: others, source: graph[source] | {node}}
        elif node not in above[source]:
            yield {node: graph[node] | {source}}
