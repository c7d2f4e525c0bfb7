"""Approximate inference: Gibbs sampling and mean field. Tables come parents first."""

import math
from collections.abc import Mapping
from functools import reduce

import numpy as np

from ._elimination import Cases, Elimination, LogTables, check_possible
from ._graph import Family
from ._tables import Array, count, log_sum, normalise

CHAINS = 1000  # run side by side
CANDIDATES = 10_000  # forward samples to choose starting points from
LOG_ZERO = -1e200  # for -inf in expectations, where a weight of 0 must cancel it


def gibbs(
    tables: LogTables, evidence: Cases, targets: Family, samples: int, burn_in: int, seed: int
) -> Array:
    """The number of samples in each joint state of the targets."""
    random = np.random.default_rng(seed)
    candidates, weights = _candidates(tables, evidence, random)
    # Zeros can wall a chain in, so the starts themselves must follow the posterior.
    starts = random.choice(
        CANDIDATES, min(CHAINS, samples), p=np.exp(weights - log_sum(weights, 0))
    )
    state = {node: codes[starts] for node, codes in candidates.items()}
    blankets, sizes = _blankets(tables, evidence), _sizes(tables)
    counts = np.zeros([sizes[node] for node in targets])
    for sweep in range(-burn_in, math.ceil(samples / len(starts))):
        for node, blanket in blankets.items():
            logs = sum(table[tuple(state[n] for n in others)] for others, table in blanket)
            state[node] = _draw(np.asarray(logs), len(starts), random)
        if sweep >= 0:
            wanted = samples - sweep * len(starts)
            counts += count([state[node][:wanted] for node in targets], counts.shape)
    return counts


def mean_field(
    tables: LogTables, evidence: Cases, targets: Family, max_iter: int, tol: float
) -> Array:
    """The targets' joint under a product of marginals fitted to the posterior, node by node."""
    # A start that is one possible state keeps every update clear of the tables' zeros.
    candidates, _ = _candidates(tables, evidence, np.random.default_rng(0))
    best = np.argmax(sum(table[tuple(candidates[n] for n in f)] for f, table in tables.items()))
    beliefs = {
        n: 1.0 * (np.arange(size) == candidates[n][best]) for n, size in _sizes(tables).items()
    }
    blankets = _blankets({f: np.maximum(table, LOG_ZERO) for f, table in tables.items()}, evidence)
    for _sweep in range(max_iter):
        change = 0.0
        for node, blanket in blankets.items():
            logs = np.sum([_expect(table, others, beliefs) for others, table in blanket], axis=0)
            belief = normalise(np.exp(logs - logs.max()))
            change = max(change, abs(belief - beliefs[node]).max())
            beliefs[node] = belief
        if change <= tol:
            break
    return np.asarray(reduce(np.multiply.outer, [beliefs[node] for node in targets]))


def _candidates(
    tables: LogTables, evidence: Cases, random: np.random.Generator
) -> tuple[dict[str, Array], Array]:
    """Whole states that agree with the evidence, not all impossible, and their log weights."""
    state = {node: codes.repeat(CANDIDATES) for node, codes in evidence.items()}
    weights = np.zeros(CANDIDATES)
    for family, table in tables.items():
        if family[-1] in evidence:
            weights += table[tuple(state[node] for node in family)]
        else:
            logs = table[tuple(state[node] for node in family[:-1])]
            state[family[-1]] = _draw(logs, CANDIDATES, random)
    if np.isneginf(weights).all():
        # Rare or impossible? The tables that have zeros decide, and give states that avoid them.
        strict = {family: table for family, table in tables.items() if np.isneginf(table).any()}
        total, conditionals = Elimination(strict, evidence).conditionals(strict, evidence)
        check_possible(total)
        for (node, *given), logs in conditionals:
            table = np.moveaxis(logs[0], 0, -1)
            state[node] = _draw(table[tuple(state[n] for n in given)], CANDIDATES, random)
        weights[:] = 0
    return state, weights


def _blankets(tables: LogTables, evidence: Cases) -> dict[str, list[tuple[Family, Array]]]:
    """For each free node, the tables that name it: their other nodes, and its axis put last."""
    blankets: dict[str, list[tuple[Family, Array]]] = {}
    for family, table in tables.items():
        for axis, node in enumerate(family):
            if node not in evidence:
                others = family[:axis] + family[axis + 1 :]
                blankets.setdefault(node, []).append((others, np.moveaxis(table, axis, -1)))
    return blankets


def _sizes(tables: LogTables) -> dict[str, int]:
    return {family[-1]: table.shape[-1] for family, table in tables.items()}


def _draw(logs: Array, draws: int, random: np.random.Generator) -> Array:
    """Sample along the last axis of unnormalised log probabilities, by the Gumbel-max rule."""
    return np.asarray((logs + random.gumbel(size=(draws, logs.shape[-1]))).argmax(axis=1))


def _expect(table: Array, nodes: Family, beliefs: Mapping[str, Array]) -> Array:
    """Average a table over its leading axes, which belong to `nodes`."""
    for node in nodes:
        table = np.tensordot(beliefs[node], table, axes=1)
    return table
