"""What SQLite and PostgreSQL have in common as stores of the entries: the interface and the SQL.

Each store adds its tables, its transactions and its errors.
"""

from __future__ import annotations

import os
from abc import ABC, abstractmethod
from collections import namedtuple
from contextlib import contextmanager

from spamnb._errors import Damaged
from spamnb._model.entry import row_sizes
from spamnb._model.verdict import HAM, SPAM
from spamnb._store.entries import checksums
from spamnb._store.entries.checksums import StoredState
from spamnb._store.entries.records import entry_checksum, entry_record, read_entry, row_records
from spamnb._store.entries.schema import MESSAGES, TableSchema

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterable, Iterator, Sequence
    from contextlib import AbstractContextManager
    from typing import Any

    from spamnb._errors import StoreError
    from spamnb._model.entry import Entry
    from spamnb._model.state import State
    from spamnb._store.directory import DatabaseDir, Stamp

Change = tuple[bytes, int, int]  # to the counts: a row, its label, and its weight or minus that
CORRECTIONS = b"learn", b"bogof"  # how the command of a correction begins, in the history
REMOVAL_SECONDS = 365 * 86_400  # for which a user's removal is on record
IS_CORRECTION = "substr(origin, 1, 5) IN (?, ?)", CORRECTIONS
_FIELDS = "digest, label, weight, time, tokenizer, parts, size, messages.checksum"
_SELECT = f'SELECT {_FIELDS}, rows.checksum, rows."row" FROM'


User = namedtuple("User", "name ham spam trained")  # who has a training, and its last time


class Backend(ABC):
    """Where the entries of one database are kept. Its snapshot is in `directory`."""

    directory: DatabaseDir
    durable = True
    is_shared = False  # whether other hosts have the same entries

    @abstractmethod
    def transaction(
        self, write: bool = False, timeout: float = 60
    ) -> AbstractContextManager[EntryTransaction]:
        """Begin a transaction, which is rolled back unless committed. To write, hold the lock."""

    @abstractmethod
    def is_absent(self) -> bool:
        """Whether nothing was ever stored."""

    def missing(self) -> StoreError:
        """The error to raise if there is no training."""
        return self.directory.missing()

    @abstractmethod
    def user_stores(self) -> Sequence[Backend]:
        """The stores of this site's users. One may be empty."""

    def users(self) -> list[StoredState]:
        """The state of each of this site's users."""
        return [state for store in self.user_stores() if (state := store.revision())]

    @abstractmethod
    def erase(self) -> bool:
        """Remove what is kept outside a user's directory, and note the time of the removal.

        Return whether there was a training.
        """

    @abstractmethod
    def removal_time(self) -> float | None:
        """When this user was last removed, if that is still on record."""

    @abstractmethod
    def last_correction(self) -> float | None:
        """When the site or any of its users last stored a correction."""

    def note_correction(self) -> None:  # noqa: B027
        """Do what `last_correction` needs, after a correction was stored."""

    def why_stalled(self) -> str | None:
        """Why no commit would end, though the store can be read."""
        return None

    def shared_settings(self) -> bytes | None:
        """The settings that all hosts have, as JSON. None if there are no other hosts."""
        return None

    def has_shared_settings(self) -> bool:
        """Whether the other hosts have any settings of this database."""
        return self.shared_settings() not in (None, b"{}")

    def update_shared_settings(self, update: Callable[[bytes | None], bytes]) -> bytes:
        """Store and return what `update` makes of the shared settings."""
        return update(None)

    @contextmanager
    def reading(self, timeout: float = 60) -> Iterator[EntryTransaction | None]:
        """Begin a transaction to read in. It gives None if nothing was ever committed."""
        with self.transaction(timeout=timeout) as entries:
            yield entries if entries.revision() else None

    def revision(self, timeout: float = 60) -> StoredState | None:
        """The state that the last commit left, if there was one."""
        with self.reading(timeout) as entries:
            return entries.revision() if entries else None


class EntryTransaction(ABC):
    """One transaction on the entries. It raises `Damaged` for what fails its checksum."""

    joined = "messages LEFT JOIN rows USING (digest)"
    format: int  # 0 if it has not even tables. An earlier one is read-only until `upgrade`

    @abstractmethod
    def run(self, statement: str, values: Sequence[Any] = ()) -> Any:
        """Run a statement, and return its cursor. A parameter is a question mark."""

    @abstractmethod
    def run_many(self, statement: str, values: Sequence[Sequence[Any]]) -> None:
        """Run a statement for each set of values."""

    @abstractmethod
    def corrupt(self, cause: str) -> StoreError:
        """The error to raise for damage to this store."""

    @abstractmethod
    def stamp(self) -> Stamp:
        """What a snapshot records, so that its readers can tell whether it is behind."""

    @abstractmethod
    def size(self, state: StoredState) -> int:
        """The bytes that count toward the size limit, once this is committed."""

    @abstractmethod
    def upgrade(self) -> None:
        """Bring the tables to today's format."""

    @abstractmethod
    def verify(self) -> None:
        """Look for damage to the store's own structure."""

    @abstractmethod
    def finish(self) -> None:
        """End the transaction, and keep what it did."""

    def protect(self, snapshot: State) -> None:  # noqa: B027
        """Raise if a first commit must not take the place of the `snapshot` that is there."""

    def log_changes(self, generation: int, previous: int, changes: list[Change] | None) -> None:  # noqa: B027
        """Keep what `changes_since` needs of a commit."""

    def has(self, table: TableSchema) -> bool:
        """Whether the store's format has this table."""
        return self.format >= table.since

    def records(self, table: TableSchema, where: str = "", *values: object) -> list[Any]:
        """A table's records, verified, with their fields by name. One yet to be made has none."""
        if not self.has(table):
            return []
        found = self.run(f"SELECT * FROM {table.name} {where}", values)
        what = "the history" if table.name == "steps" else f"the {table.name}"
        return [checksums.verified(table, record, what) for record in found]

    def add_records(self, table: TableSchema, records: Iterable[Sequence[Any]]) -> None:
        """Store records, each with the checksum that it still lacks."""
        self.insert(table.name, [checksums.with_checksum(*record) for record in records])

    def revision(self) -> StoredState | None:
        """The state that the last commit left, if there was one."""
        if not self.format:
            return None
        return checksums.read_state(self.run("SELECT * FROM state").fetchone())

    def changes_since(self, revision: State, now: State) -> list[Change] | None:
        """What turns the table of `revision` into that of `now`. None if that is not on record."""
        return [] if revision.same(now) else None

    def commit(self, state: StoredState, changes: list[Change] | None) -> None:
        """Store the next state, and commit. `changes` is None if the counts were made anew."""
        previous = state.id
        state.id, state.generation = int.from_bytes(os.urandom(7)), state.generation + 1
        self.run("DELETE FROM state")
        self.insert("state", [checksums.state_record(state)])
        self.log_changes(state.generation, previous, changes)
        self.finish()

    def insert(self, table: str, values: Sequence[Sequence[Any]]) -> None:
        """Add whole records to a table."""
        if values:
            self.run_many(f"INSERT INTO {table} VALUES ({','.join('?' * len(values[0]))})", values)

    def _entries(self, query: str, values: Sequence[Any] = ()) -> Iterator[Entry]:
        """The entries that the rest of a query selects, verified."""
        return map(read_entry, self.run(f"{_SELECT} {query}", values))

    def find(self, digests: list[bytes]) -> dict[bytes, Entry]:
        """The entry of each of these messages that is known."""
        found = {}
        for start in range(0, len(digests), 500):
            some = digests[start : start + 500]
            for entry in self._entries(
                f"{self.joined} WHERE digest IN ({','.join('?' * len(some))})", some
            ):
                found[entry.digest] = entry
        return found

    def labels(self, tokenizer: int) -> dict[bytes, int]:
        """The label of each message that this tokenizer, or a later one, has read."""
        found = {}
        stored = self.run(f"SELECT {_FIELDS} FROM messages")
        for digest, label, weight, time, read_by, parts, size, own in stored:
            if entry_checksum(digest, label, weight, time, read_by, parts, size) != own:
                raise Damaged("an entry fails its checksum")
            if read_by >= tokenizer:
                found[digest] = label
        return found

    def kept(self, state: StoredState | None = None) -> list[Entry]:
        """The entries that have their rows. Their `state` shows whether some are lost."""
        kept = list(self._entries(f"{self.joined} WHERE size <> 0"))
        if state and state.row_bytes != sum(row_sizes(kept)):
            raise Damaged("it has lost entries")
        return kept

    def every(self) -> Iterator[Entry]:
        """All the entries, in order of digest."""
        return self._entries(f"{self.joined} ORDER BY digest")

    def oldest(self, count: int = 2**62, before: float = float("inf")) -> list[Entry]:
        """The `count` entries that were learned first, of those `before` a time."""
        query = "SELECT digest FROM messages WHERE time < ? ORDER BY time, digest LIMIT ?"
        return list(self.find([digest for (digest,) in self.run(query, (before, count))]).values())

    def rows(self) -> list[int]:
        """How many entries of each class have their rows."""
        query = "SELECT count(*) FROM messages WHERE size <> 0 AND label = ?"
        return [self.run(query, [label]).fetchone()[0] for label in (HAM, SPAM)]

    def add(self, entries: list[Entry]) -> None:
        """Store new entries, with their rows."""
        self.insert("messages", list(map(entry_record, entries)))
        self.insert("rows", row_records(entries))

    def update(self, entries: list[Entry]) -> None:
        """Store the entries' weights and parts, and drop the rows that they have lost."""
        records = [MESSAGES.record(*entry_record(entry)) for entry in entries]
        query = "UPDATE messages SET weight = ?, parts = ?, size = ?, checksum = ? WHERE digest = ?"
        self.run_many(query, [(r.weight, r.parts, r.size, r.checksum, r.digest) for r in records])
        self.run_many(
            "DELETE FROM rows WHERE digest = ?", [[e.digest] for e in entries if not e.row]
        )

    def remove(self, entries: Iterable[Entry]) -> None:
        """Delete entries, with their rows."""
        digests = [[entry.digest] for entry in entries]
        self.run_many("DELETE FROM messages WHERE digest = ?", digests)
        self.run_many("DELETE FROM rows WHERE digest = ?", digests)

    def clear(self) -> None:
        """Delete all the entries."""
        self.run("DELETE FROM messages")
        self.run("DELETE FROM rows")
