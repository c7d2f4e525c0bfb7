"""Weigh rows from nothing, in an order that does not depend on how they arrived."""

from __future__ import annotations

from spamnb._entries import Entry
from spamnb._recovery import table_of
from spamnb._table import Table
from spamnb._weights import replay

SPARE_BYTES = 4_000_000  # of rows without weight, for each class


def is_due(unweighed: int, weighed: int) -> bool:
    """A re-weigh takes time in proportion to the rows, so its cost for each change is constant."""
    return unweighed >= max(32, weighed // 4)


def interleave(entries: list[Entry]) -> list[Entry]:
    """Spread each class evenly through the other, both in order of digest."""
    placed = []
    for label in (0, 1):
        side = sorted((entry for entry in entries if entry.label == label), key=lambda e: e.digest)
        placed += [((i + 0.5) / len(side), label, entry) for i, entry in enumerate(side)]
    return [place[2] for place in sorted(placed)]


def weigh(entries: list[Entry], method: str) -> Table:
    """Set the weight of each entry, and drop the rows that are the least likely to gain any."""
    if method == "textbook":
        for entry in entries:
            entry.weight = 1
        return table_of(entries)
    entries = interleave(entries)
    table, weights = Table(), [0] * len(entries)
    margins = replay(table, [e.row or b"" for e in entries], [e.label for e in entries], weights)
    room = [SPARE_BYTES, SPARE_BYTES]
    for i in sorted(range(len(entries)), key=margins.__getitem__):
        entry = entries[i]
        entry.weight = weights[i]
        if not entry.weight:
            room[entry.label] -= len(entry.row or b"")
            if room[entry.label] < 0:
                entry.row = None
    return table
