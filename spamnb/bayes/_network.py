"""A discrete Bayesian network: its tables, given or learned, and the queries that it answers."""

import math
from collections.abc import Iterable, Mapping, Sequence
from itertools import product
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike

from . import _approximate
from ._checks import check_integer, check_number, probabilities
from ._elimination import Cases, Elimination, LogTables, check_possible
from ._expectation import Expectation
from ._graph import Family, Parents, as_nodes, families_of, reachable
from ._sample import Columns, Sample, States, code_of, codebook
from ._tables import Array, check_size, converged, log, normalise, smoothing_term
from ._values import is_missing

Target = str | Sequence[str]
Evidence = Mapping[str, Any] | None


class Question(NamedTuple):
    tables: LogTables
    evidence: Cases
    targets: Family


class Network:
    """An acyclic graph with a table for each node.

    states: each node's values.
    parents: each node's parents; a node that has none may be left out.
    tables: each node's probabilities, with an axis for each parent, then one for the node.

    A query for one node gives {state: probability}; for a list of nodes the keys are tuples.
    """

    def __init__(self, states: States, parents: Parents, tables: Mapping[str, ArrayLike]) -> None:
        self._books = {node: codebook(node, values) for node, values in states.items()}
        self._families = families_of(states, parents)
        if set(tables) != set(states):
            raise ValueError(f"tables must name the nodes {list(states)}, not {list(tables)}")
        self.states = {node: book.values for node, book in self._books.items()}
        self.parents = {family[-1]: family[:-1] for family in self._families}
        self.tables = {
            f[-1]: probabilities(f"the table of {f[-1]!r}", tables[f[-1]], self._shape(f))
            for f in self._families
        }

    @classmethod
    def learn(
        cls,
        data: Columns,
        parents: Parents,
        *,
        states: States | None = None,
        smoothing: float = 1.0,
        max_iter: int = 100,
        tol: float = 1e-6,
        seed: int = 0,
    ) -> Self:
        """Learn the tables from `data`, {node: column}; by EM where values are None or NaN.

        `states` declares the values of some nodes; one that has no column is a hidden node.
        EM starts from a point that `seed` picks, and stops after `max_iter` steps or one that
        gains at most `tol` of the objective's size.
        """
        check_number("smoothing", smoothing)
        check_integer("max_iter", max_iter, 1)
        check_number("tol", tol)
        check_integer("seed", seed, 0)
        sample, random = Sample(data, states or {}), np.random.default_rng(seed)
        seen = {family: sample.count(family) for family in families_of(sample.books, parents)}
        # The noise leaves no zero, which EM could not undo, and no two hidden states alike.
        logs = {f: log(normalise(n + random.uniform(0.1, 1, n.shape))) for f, n in seen.items()}
        expectation = Expectation(sample, logs)
        objective: list[float] = []
        while len(objective) < max_iter and not converged(objective, tol):
            fit, counts = expectation.counts(logs)
            objective.append(fit + smoothing_term(list(logs.values()), smoothing))
            tables = {family: normalise(n, smoothing) for family, n in counts.items()}
            logs = {family: log(table) for family, table in tables.items()}
        return cls(
            {node: book.values for node, book in sample.books.items()},
            {family[-1]: family[:-1] for family in tables},
            {family[-1]: table for family, table in tables.items()},
        )

    def query(self, target: Target, evidence: Evidence = None) -> dict[Any, float]:
        """P(target | evidence) exactly, by variable elimination."""
        tables, cases, targets = self._question(target, evidence)
        joint = Elimination(tables, cases, targets).joint(tables, cases)[0]
        check_possible(joint)
        return self._answer(target, np.exp(joint - joint.max()))

    def gibbs(
        self,
        target: Target,
        evidence: Evidence = None,
        *,
        samples: int = 100_000,
        burn_in: int = 100,
        seed: int = 0,
    ) -> dict[Any, float]:
        """P(target | evidence) by Gibbs sampling; each chain first makes `burn_in` sweeps."""
        check_integer("samples", samples, 1)
        check_integer("burn_in", burn_in, 0)
        check_integer("seed", seed, 0)
        question = self._question(target, evidence)
        return self._answer(target, _approximate.gibbs(*question, samples, burn_in, seed))

    def mean_field(
        self, target: Target, evidence: Evidence = None, *, max_iter: int = 100, tol: float = 1e-6
    ) -> dict[Any, float]:
        """P(target | evidence) by mean field, swept until no probability moves by over `tol`."""
        check_integer("max_iter", max_iter, 1)
        check_number("tol", tol)
        question = self._question(target, evidence)
        return self._answer(target, _approximate.mean_field(*question, max_iter, tol))

    def log_likelihood(self, data: Columns) -> float:
        """The sum over the rows of log P(row), with missing values and nodes summed out."""
        sample = Sample(data, self.states)
        self._check_nodes(sample.books)
        tables = {family: log(self.tables[family[-1]]) for family in self._families}
        return Expectation(sample, tables).log_likelihood(tables)

    def _question(self, target: Target, evidence: Evidence) -> Question:
        if evidence is not None and not hasattr(evidence, "keys"):
            raise ValueError(f"evidence must map nodes to states, not be {evidence!r}")
        targets, given = as_nodes(target), {} if evidence is None else dict(evidence)
        self._check_nodes([*targets, *given])
        cases = {
            node: np.array([code_of(node, self._books[node], value)])
            for node, value in given.items()
            if not is_missing(value)
        }
        if not targets or len(set(targets) - set(cases)) < len(targets):
            raise ValueError(f"the target must be distinct nodes outside the evidence: {target!r}")
        check_size(math.prod(self._shape(targets)), "the answer")
        relevant = reachable([*targets, *cases], self.parents)  # the other tables sum to 1
        tables = {f: log(self.tables[f[-1]]) for f in self._families if f[-1] in relevant}
        return Question(tables, cases, targets)

    def _answer(self, target: Target, weights: Array) -> dict[Any, float]:
        targets = as_nodes(target)
        states = [self.states[node] for node in targets]
        keys = states[0] if targets == (target,) else product(*states)
        return dict(zip(keys, normalise(weights.ravel()).tolist(), strict=True))

    def _check_nodes(self, nodes: Iterable[str]) -> None:
        if unknown := [node for node in nodes if node not in self.states]:
            raise ValueError(f"the network has no node {unknown[0]!r}")

    def _shape(self, nodes: Family) -> list[int]:
        return [len(self.states[node]) for node in nodes]
