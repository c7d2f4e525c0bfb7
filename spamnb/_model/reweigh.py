"""Weigh rows from nothing. A row's weight depends on those before it, so the order is set here."""

from __future__ import annotations

from bisect import bisect_right
from itertools import accumulate
from operator import attrgetter

from spamnb._counts.table import Table
from spamnb._model.entry import Entry, by_label, having_rows, interleave, row_sizes, without_weight
from spamnb._model.method import Method

# Rows without weight are kept, since a later re-weigh may need them: SPARE_BYTES for each class,
# or down to a third of that where all rows together would pass ROW_BYTES.
SPARE_BYTES = 6_000_000
ROW_BYTES = 15_500_000
_SPARE_OF_A_KIND = 500

ENTRY_BYTES = 48  # of a message that is merely known
_FIXED_BYTES = 600_000  # the snapshot's index, and SQLite's first pages


def is_due(unweighed: int, weighed: int) -> bool:
    """Whether to re-weigh: at a fixed share of the rows, so that each change costs the same."""
    return unweighed >= max(32, weighed // 4)


def weigh(entries: list[Entry], method: Method) -> Table:
    """Set the weight of each entry. Of those without any, a random sample keeps its rows."""
    table = method.weigh(interleave(entries))
    spare = by_label(sorted(without_weight(entries), key=attrgetter("digest")))
    wanted = [sum(row_sizes(side)) for side in spare]
    left = ROW_BYTES - (sum(row_sizes(entries)) - sum(wanted))
    total = min(max(left, 2 * SPARE_BYTES // 3), 2 * SPARE_BYTES)
    for side, size, other in zip(spare, wanted, reversed(wanted), strict=True):
        room = max(total // 2, total - other)  # what the other class leaves
        if size > room:
            method.drop_rows(table, _beyond(room, side, method))
    return table


def _beyond(room: int, entries: list[Entry], method: Method) -> list[Entry]:
    """The entries whose rows do not fit.

    At first the kinds take turns, so that a rare kind stays as well known as it is.
    """
    seen: dict[bytes, int] = {}
    turns = []
    for kind in method.counters(entries):
        seen[kind] = count = seen.get(kind, 0) + 1
        turns.append(count if count < _SPARE_OF_A_KIND else _SPARE_OF_A_KIND)
    ordered = [entries[i] for i in sorted(range(len(entries)), key=turns.__getitem__)]
    return ordered[bisect_right(list(accumulate(row_sizes(ordered))), room) :]


def most_entries(size_limit: int) -> int:
    return size_limit // 4 // ENTRY_BYTES


def _row_bytes(entry: Entry) -> int:
    return entry.size * 8 // 7 + 64  # SQLite's pages are not full


def weigh_within(entries: list[Entry], method: Method, known: int, size_limit: int) -> Table:
    """Weigh the entries. While they are too large, the larger class loses its oldest rows."""
    room = max(0, size_limit - _FIXED_BYTES - ENTRY_BYTES * min(known, most_entries(size_limit)))
    while True:
        table = weigh(entries, method)
        entries = having_rows(entries)
        sides = by_label(entries)
        sizes = [sum(map(_row_bytes, side)) for side in sides]
        needed = sum(sizes) + 5 * table.used
        if needed <= room or not entries:
            return table
        del table
        goal = 0.9 * sum(sizes) * room / needed
        for side in sides:
            side.sort(key=lambda entry: (entry.time, entry.digest), reverse=True)
        while sum(sizes) > goal:
            label = int(sizes[1] > sizes[0])
            oldest = sides[label].pop()
            sizes[label] -= _row_bytes(oldest)
            oldest.weight, oldest.row = 0, None
        entries = sides[0] + sides[1]
