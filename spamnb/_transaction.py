"""One change to a database: under the writers' lock, into SQLite, then into the snapshot."""

from __future__ import annotations

import os
import time
from collections.abc import Iterator
from contextlib import contextmanager

from spamnb._entries import Entries, Entry, Ledger, open_entries
from spamnb._errors import Damaged
from spamnb._pruning import most_entries, weigh_within
from spamnb._reader import Reader
from spamnb._recovery import publish, rebuild
from spamnb._rows import unpack_row
from spamnb._snapshot import Change, Snapshot
from spamnb._table import Table


class Transaction:
    """Nothing is stored before `commit`."""

    def __init__(self, reader: Reader, entries: Entries, state: Ledger) -> None:
        self.entries, self.state = entries, state
        self._reader = reader
        file = reader.open_file()
        self._base: Snapshot | Table | None = file if file and file.state.same(state) else None
        self._changes: list[Change] = []

    def table(self, row: bytes | None) -> Table:
        """A copy of the table as this transaction has left it: whole, or for one row."""
        if isinstance(self._base, Table):
            table = self._base.copy() if row is None else self._base.part(row)
        else:
            try:
                if self._base is None:
                    raise Damaged("the snapshot is missing")
                table = self._base.table(row)
            except Damaged:
                self._base, self._changes = rebuild(self.entries, self.state), []
                table = self._base.table(row)
        for change in self._changes:
            table.add(*change, row is None)
        return table

    def _note(self, entries: list[Entry], sign: int) -> None:
        for entry in entries:
            self.state.messages[entry.label] += sign
            if entry.weight and entry.row:
                self._changes.append((unpack_row(entry.row), entry.label, sign * entry.weight))
        self.state.unweighed += len(entries)

    def add(self, entries: list[Entry]) -> None:
        self.entries.add(entries)
        self._note(entries, 1)

    def remove(self, entries: list[Entry]) -> None:
        self.entries.remove(entries)
        self._note(entries, -1)

    def reweigh(self, size_limit: int, new: list[Entry] | None = None) -> None:
        """Weigh the kept rows and the `new` entries from nothing, and store the outcome."""
        new, state = new or [], self.state
        excess = sum(state.messages) + len(new) - most_entries(size_limit)
        if excess > 0:
            self.remove(list(self.entries.oldest(excess)))
        kept = list(self.entries.kept())
        before = [entry.weight for entry in kept]
        for entry in new:
            state.messages[entry.label] += 1
        self._base = weigh_within(kept + new, state.method, sum(state.messages), size_limit)
        self._changes = []
        pairs = zip(kept, before, strict=True)
        self.entries.update([e for e, weight in pairs if e.weight != weight or not e.row])
        self.entries.add(new)
        state.unweighed, state.weighed = 0, sum(1 for entry in kept + new if entry.row)

    def replace(self, method: str, entries: list[Entry], table: Table) -> None:
        self.entries.clear()
        self.entries.add(entries)
        spam = sum(entry.label for entry in entries)
        state = self.state
        state.method, state.messages = method, [len(entries) - spam, spam]
        state.unweighed, state.weighed = 0, sum(1 for entry in entries if entry.row)
        self._base, self._changes = table, []

    def commit(self, trained: float | None = None) -> None:
        if self._base is None:
            self.table(b"")
        assert self._base is not None
        self.state.generation += 1
        self.state.trained = trained or time.time()
        self.entries.commit(self.state)
        try:
            publish(self._reader, self._base, self._changes, self.state)
        except Damaged:  # found only now, on reading the whole file; the next reader rebuilds it
            self._reader.file = None


@contextmanager
def transaction(
    reader: Reader, *, write: bool, create: str | None = None, durable: bool = True
) -> Iterator[Transaction]:
    """If there is no database, make one with the method `create`, or else raise."""
    folder = reader.folder
    if create is None and folder.stamp() is None:
        raise folder.missing()
    try:
        os.makedirs(folder.path, 0o700, exist_ok=True)
        lock = folder.lock(wait=True)
        assert lock is not None
        try:
            if create and folder.stamp() is None:
                folder.create_database()
            with open_entries(folder, write, durable) as entries:
                state = entries.state() or (entries.create(create) if create else None)
                if state is None:
                    raise folder.missing()
                yield Transaction(reader, entries, state)
        finally:
            os.close(lock)
    except OSError as error:
        raise folder.failure(error) from None
