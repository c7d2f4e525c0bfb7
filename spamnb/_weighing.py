"""Weigh rows from nothing. A row's weight depends on those before it, so the order is set here."""

from __future__ import annotations

from operator import attrgetter

from spamnb._entries import Entry
from spamnb._recovery import table_of
from spamnb._table import Table
from spamnb._weights import replay

SPARE_BYTES = 6_000_000  # of rows without weight, for each class: a later re-weigh may need them


def is_due(unweighed: int, weighed: int) -> bool:
    """A re-weigh takes time in proportion to the rows, so its cost for each change is constant."""
    return unweighed >= max(32, weighed // 4)


def interleave(entries: list[Entry]) -> list[Entry]:
    """Spread each class evenly through the other: the oldest first, and ties by digest."""
    placed = []
    for label in (0, 1):
        side = sorted((e for e in entries if e.label == label), key=attrgetter("time", "digest"))
        placed += [((i + 0.5) / len(side), label, entry) for i, entry in enumerate(side)]
    return [place[2] for place in sorted(placed)]


def weigh(entries: list[Entry], method: str) -> Table:
    """Set the weight of each entry. Of those without any, a random sample keeps its rows."""
    if method == "textbook":
        for entry in entries:
            entry.weight = 1
        return table_of(entries)
    entries = interleave(entries)
    table, weights = replay([e.row or b"" for e in entries], [e.label for e in entries])
    for entry, weight in zip(entries, weights, strict=True):
        entry.weight = weight
    room = [SPARE_BYTES, SPARE_BYTES]
    for entry in sorted((e for e in entries if not e.weight), key=attrgetter("digest")):
        room[entry.label] -= len(entry.row or b"")
        if room[entry.label] < 0:
            entry.row = None
    return table
