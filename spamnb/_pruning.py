"""Keep a database within a size."""

from __future__ import annotations

from spamnb._entries import Entry
from spamnb._table import Table
from spamnb._weighing import weigh

ENTRY_BYTES = 48  # of a message that is merely known
_FIXED_BYTES = 600_000  # the snapshot's index, and SQLite's first pages


def most_entries(size_limit: int) -> int:
    return size_limit // 4 // ENTRY_BYTES


def _row_bytes(entry: Entry) -> int:
    return len(entry.row or b"") * 8 // 7 + 64  # SQLite's pages are not full


def weigh_within(entries: list[Entry], method: str, known: int, size_limit: int) -> Table:
    """Weigh the entries. While they are too large, the larger class loses its oldest rows."""
    room = max(0, size_limit - _FIXED_BYTES - ENTRY_BYTES * min(known, most_entries(size_limit)))
    while True:
        table = weigh(entries, method)
        entries = [entry for entry in entries if entry.row]
        sides = [[entry for entry in entries if entry.label == label] for label in (0, 1)]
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
