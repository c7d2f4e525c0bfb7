"""Keep the snapshot in step with SQLite: publish each commit, and rebuild what does not match."""

from __future__ import annotations

import os

from spamnb._entries import Entries, Entry, Unavailable, open_entries
from spamnb._reader import Reader, untrained
from spamnb._rows import unpack_row
from spamnb._snapshot import Change, Snapshot, SnapshotFile, State, file_pieces, log_record
from spamnb._table import Table

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable


def table_of(entries: Iterable[Entry]) -> Table:
    table = Table()
    for entry in entries:
        if entry.weight and entry.row:
            table.add(unpack_row(entry.row), entry.label, entry.weight)
    return table


def rebuild(entries: Entries, state: State) -> Snapshot:
    return Snapshot(state, table_of(entries.kept()))


def publish(reader: Reader, base: Snapshot | Table, changes: list[Change], state: State) -> None:
    """Make the file show `base` with `changes`. Hold the lock.

    A failure loses nothing: readers see that the file is behind, and go to SQLite.
    """
    folder = reader.folder
    state.stamp = folder.stamp() or (0, 0)
    record = log_record(state, changes)
    try:
        appendable = isinstance(base, SnapshotFile) and base.takes(record)
        if appendable and os.access(folder.snapshot, os.W_OK):
            with open(
                os.open(folder.snapshot, os.O_WRONLY | os.O_APPEND | os.O_NOFOLLOW), "wb"
            ) as f:
                f.write(record)
            return
        table = base if isinstance(base, Table) else base.table()
        for change in changes:
            table.add(*change)
        folder.replace(folder.snapshot, *file_pieces(table, state))
        reader.file = SnapshotFile(folder.snapshot, table)
    except OSError:
        reader.file = None


def recover(reader: Reader, file: SnapshotFile | None, locked: bool) -> Snapshot:
    """The snapshot according to SQLite, for a reader whose `file` is in doubt."""
    try:
        with open_entries(reader.folder, write=False) as entries:
            state, stamp = entries.state(), reader.folder.stamp()
            if state is None or stamp is None:
                return untrained()
            snapshot = file if file and file.state.same(state) else rebuild(entries, state)
    except Unavailable:
        if file is None:
            raise
        return file
    if locked and os.access(reader.folder.path, os.W_OK):
        publish(reader, snapshot, [], state)
    reader.stand_in = stamp, snapshot
    return snapshot
