"""The source of truth: one entry for each learned message. All the SQL is here."""

from __future__ import annotations

import os
import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager

from spamnb._errors import StoreError
from spamnb._folder import Folder
from spamnb._snapshot import METHODS, State

FORMAT = 1
_APPLICATION = 0x73706E62  # "spnb"
_SCHEMA = (
    """CREATE TABLE state (
        id INTEGER NOT NULL, generation INTEGER NOT NULL, method TEXT NOT NULL,
        ham INTEGER NOT NULL, spam INTEGER NOT NULL, trained REAL, unweighed INTEGER NOT NULL,
        weighed INTEGER NOT NULL
    )""",
    """CREATE TABLE messages (
        digest BLOB PRIMARY KEY, label INTEGER NOT NULL CHECK (label IN (0, 1)),
        weight INTEGER NOT NULL, time REAL NOT NULL, tokenizer INTEGER NOT NULL
    ) WITHOUT ROWID""",
    "CREATE TABLE rows (digest BLOB PRIMARY KEY, row BLOB NOT NULL)",
    f"PRAGMA application_id = {_APPLICATION}",
    f"PRAGMA user_version = {FORMAT}",
)
_SELECT = "SELECT digest, label, weight, time, tokenizer, row FROM"


class Entry:
    """`row` is packed. A message without weight may have lost it, and is then merely known."""

    __slots__ = ("digest", "label", "row", "time", "tokenizer", "weight")

    def __init__(
        self, digest: bytes, label: int, weight: int, time: float, tokenizer: int, row: bytes | None
    ) -> None:
        self.digest, self.label, self.weight = digest, label, weight
        self.time, self.tokenizer, self.row = time, tokenizer, row


class Ledger(State):
    """The state, with what only writers need."""

    trained: float | None = None
    unweighed = 0  # changes since the rows were last re-weighed
    weighed = 0  # rows kept at that time


class Unavailable(StoreError):
    """SQLite is sound, for all we know, but this process cannot open it now."""


class Entries:
    """One transaction."""

    def __init__(self, folder: Folder, connection: sqlite3.Connection) -> None:
        self._folder, self._connection = folder, connection
        self._run, self._run_many = connection.execute, connection.executemany

    def _corrupt(self, cause: str) -> StoreError:
        return _corrupt(self._folder, cause)

    def state(self) -> Ledger | None:
        """None if nothing was ever committed."""
        (application,) = self._run("PRAGMA application_id").fetchone()
        (version,) = self._run("PRAGMA user_version").fetchone()
        if not self._run("SELECT 1 FROM sqlite_master").fetchone():
            if os.path.exists(self._folder.snapshot):
                raise self._corrupt("it is empty")
            return None
        if application != _APPLICATION:
            raise self._corrupt("it belongs to another program")
        if version > FORMAT:
            raise StoreError(
                f"{self._folder.database} has format {version}, and this spamnb knows "
                f"format {FORMAT}: upgrade spamnb"
            )
        found = self._run("SELECT * FROM state").fetchone()
        if not found or found[2] not in METHODS:
            raise self._corrupt("its state is lost")
        state = Ledger(*found[:5])
        state.trained, state.unweighed, state.weighed = found[5:]
        return state

    def create(self, method: str) -> Ledger:
        for statement in _SCHEMA:
            self._run(statement)
        return Ledger(int.from_bytes(os.urandom(7)), 0, method, 0, 0)

    def commit(self, state: Ledger) -> None:
        self._run("DELETE FROM state")
        values = state.id, state.generation, state.method, *state.messages, state.trained
        self._run(
            "INSERT INTO state VALUES (?, ?, ?, ?, ?, ?, ?, ?)",
            (*values, state.unweighed, state.weighed),
        )
        self._run("COMMIT")

    def find(self, digests: list[bytes]) -> dict[bytes, Entry]:
        found = {}
        for start in range(0, len(digests), 500):
            some = digests[start : start + 500]
            query = f"{_SELECT} messages LEFT JOIN rows USING (digest) WHERE digest IN "
            for fields in self._run(f"{query}({','.join('?' * len(some))})", some):
                found[fields[0]] = Entry(*fields)
        return found

    def labels(self, tokenizer: int) -> dict[bytes, int]:
        """The label of each message that this tokenizer, or a later one, has read."""
        query = "SELECT digest, label FROM messages WHERE tokenizer >= ?"
        return dict(self._run(query, [tokenizer]))

    def kept(self) -> Iterator[Entry]:
        """The entries that have their rows."""
        return (Entry(*f) for f in self._run(f"{_SELECT} rows CROSS JOIN messages USING (digest)"))

    def oldest(self, count: int = -1, before: float = float("inf")) -> Iterator[Entry]:
        query = f"{_SELECT} messages LEFT JOIN rows USING (digest) WHERE time < ?"
        order = "ORDER BY time, digest LIMIT ?"
        return (Entry(*fields) for fields in self._run(f"{query} {order}", (before, count)))

    def add(self, entries: list[Entry]) -> None:
        self._run_many(
            "INSERT INTO messages VALUES (?, ?, ?, ?, ?)",
            [(e.digest, e.label, e.weight, e.time, e.tokenizer) for e in entries],
        )
        self._run_many(
            "INSERT INTO rows VALUES (?, ?)", [(e.digest, e.row) for e in entries if e.row]
        )

    def update(self, entries: list[Entry]) -> None:
        """Store the entries' weights, and drop the rows that they have lost."""
        query = "UPDATE messages SET weight = ? WHERE digest = ?"
        self._run_many(query, [(entry.weight, entry.digest) for entry in entries])
        self._run_many(
            "DELETE FROM rows WHERE digest = ?", [[e.digest] for e in entries if not e.row]
        )

    def remove(self, entries: Iterable[Entry]) -> None:
        digests = [[entry.digest] for entry in entries]
        self._run_many("DELETE FROM messages WHERE digest = ?", digests)
        self._run_many("DELETE FROM rows WHERE digest = ?", digests)

    def clear(self) -> None:
        self._run("DELETE FROM messages")
        self._run("DELETE FROM rows")

    def verify(self) -> None:
        (finding,) = self._run("PRAGMA integrity_check(1)").fetchone()
        if finding != "ok":
            raise self._corrupt(finding.splitlines()[-1])


def _corrupt(folder: Folder, cause: str) -> StoreError:
    cure = "restore a backup, or move the directory away and train again"
    return StoreError(f"{folder.database} is corrupt ({cause}): {cure}")


def _explain(folder: Folder, error: sqlite3.Error) -> StoreError:
    code = getattr(error, "sqlite_errorcode", 0) & 0xFF
    said = f"cannot use {folder.database}: {error}"
    if code in (sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR):
        return StoreError(f"{said}; nothing was changed: check the disk's free space", os.EX_IOERR)
    if code in (sqlite3.SQLITE_READONLY, sqlite3.SQLITE_CANTOPEN, sqlite3.SQLITE_PERM):
        return Unavailable(f"{said}; run as its owner, or choose another with --db", os.EX_NOPERM)
    if code in (sqlite3.SQLITE_BUSY, sqlite3.SQLITE_LOCKED):
        return Unavailable(f"{said}; close the other program that has it open", os.EX_TEMPFAIL)
    return _corrupt(folder, str(error))


@contextmanager
def open_entries(folder: Folder, write: bool, durable: bool = True) -> Iterator[Entries]:
    """Whatever is not committed inside is rolled back."""
    try:
        with closing(sqlite3.connect(folder.database, 60, isolation_level=None)) as connection:
            connection.execute(f"PRAGMA synchronous = {'EXTRA' if durable else 'OFF'}")
            if write and not os.path.getsize(folder.database):
                connection.execute("PRAGMA auto_vacuum = FULL")  # so that pruning frees space
            connection.execute("BEGIN IMMEDIATE" if write else "BEGIN")
            yield Entries(folder, connection)
    except sqlite3.Error as error:
        raise _explain(folder, error) from None
