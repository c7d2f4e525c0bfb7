"""The entry store in a file: `messages.sqlite`."""

from __future__ import annotations

import os
import time
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext, suppress
from itertools import chain

from spamnb._errors import Damaged, StoreError, Unavailable
from spamnb._store.directory import DatabaseDir, Stamp, removal_mark
from spamnb._store.entries.backend import IS_CORRECTION, REMOVAL_SECONDS, Backend, EntryTransaction
from spamnb._store.entries.checksums import StoredState
from spamnb._store.entries.schema import FORMAT, HISTORY, MESSAGES, TABLES, TableSchema
from spamnb._store.entries.sqlite_file import connect, file_format

TYPE_CHECKING = False
if TYPE_CHECKING:
    from sqlite3 import Connection
    from typing import Any

_APPLICATION = 0x73706E62  # "spnb"
_PAGE, _USERS_PAGE = 16384, 2048  # large pages are written sooner, but each table takes one
_INSERTED_TOGETHER = 48  # records; an older SQLite takes 999 values
_CELL_BYTES = 40  # of a row, beside the row itself


class SqliteBackend(Backend):
    """The entries of one database, in the file in its directory."""

    def __init__(self, directory: DatabaseDir, durable: bool = True) -> None:
        self.directory, self.durable = directory, durable

    def is_absent(self) -> bool:
        """Whether there is no file."""
        return self.directory.stamp() is None

    @contextmanager
    def transaction(self, write: bool = False, timeout: float = 60) -> Iterator[EntryTransaction]:
        """Open the file, which a writer makes if need be, and begin a transaction."""
        directory = self.directory
        if write and self.is_absent():
            directory.create_database()
        is_new = write and not os.path.exists(directory.snapshot)
        with (
            self._rolled_back_on_failure() if is_new else nullcontext(),
            connect(
                directory.database, directory.corrupt, durable=self.durable, timeout=timeout
            ) as connection,
        ):
            run = connection.execute
            if is_new and run("PRAGMA page_count").fetchone() == (0,):
                run(f"PRAGMA page_size = {_USERS_PAGE if directory.site else _PAGE}")
                run("PRAGMA auto_vacuum = FULL")  # so that pruning frees space
            else:  # writing pages before the commit is quicker, but shuts any readers out
                run("PRAGMA cache_spill = OFF")
            run("PRAGMA temp_store = MEMORY")
            run("PRAGMA secure_delete = ON")  # what is forgotten leaves the file
            run("BEGIN IMMEDIATE" if write else "BEGIN")
            try:
                yield _SqliteTransaction(directory, connection)
            except Damaged as error:
                raise directory.corrupt(str(error)) from None

    @contextmanager
    def _rolled_back_on_failure(self) -> Iterator[None]:
        """Free the disk. If it fails before a commit, SQLite leaves that to the next reader."""
        try:
            yield
        except Unavailable:
            with suppress(StoreError):
                self.revision(timeout=0)
            raise

    @contextmanager
    def reading(self, timeout: float = 60) -> Iterator[EntryTransaction | None]:
        """Begin a transaction to read in, if there is a file."""
        with nullcontext() if self.is_absent() else super().reading(timeout) as entries:
            yield entries

    def user_stores(self) -> list[SqliteBackend]:
        """The store of each user who has a directory."""
        return [SqliteBackend(self.directory.user(key)) for key in self.directory.user_keys()]

    def erase(self) -> bool:
        """Note the removal, and say whether there is a training. It goes with its directory."""
        from spamnb._base.files import make_directory

        removals = os.path.dirname(self._removed)
        make_directory(removals, os.stat(os.path.dirname(removals)))
        for each in os.scandir(removals):
            with suppress(FileNotFoundError):
                if each.stat().st_mtime < time.time() - REMOVAL_SECONDS:
                    os.unlink(each)
        self.directory.touch(self._removed)
        return not self.is_absent()

    @property
    def _removed(self) -> str:
        """An empty file with the time of this user's last removal."""
        site = self.directory.site or self.directory
        return os.path.join(site.path, "removed", removal_mark(self.directory.key))

    def removal_time(self) -> float | None:
        """The time of that file."""
        return os.path.getmtime(self._removed) if os.path.exists(self._removed) else None

    @property
    def _corrected(self) -> str:
        """An empty file with the time of any user's last correction: they are too many to ask."""
        return os.path.join((self.directory.site or self.directory).path, "corrected")

    def note_correction(self) -> None:
        """Record the time, if this is a user's store."""
        if self.directory.site:
            with suppress(OSError):
                self.directory.touch(self._corrected)

    def last_correction(self) -> float | None:
        """The later of this history's last correction and any user's."""
        times = [os.path.getmtime(self._corrected)] if os.path.exists(self._corrected) else []
        with self.reading(timeout=2) as entries:
            if entries and entries.has(HISTORY):
                query = f"SELECT max(time) FROM history WHERE {IS_CORRECTION[0]}"
                times += entries.run(query, IS_CORRECTION[1]).fetchone()
        return max(filter(None, times), default=None)


class _SqliteTransaction(EntryTransaction):
    """One transaction on an open file, of any format that we know."""

    def __init__(self, directory: DatabaseDir, connection: Connection) -> None:
        self._directory, self._connection = directory, connection
        self.format = 0
        if self.run("SELECT 1 FROM sqlite_master").fetchone():
            path, corrupt = directory.database, directory.corrupt
            self.format = file_format(connection, path, corrupt, _APPLICATION, FORMAT) or 2
        elif os.path.exists(directory.snapshot):
            raise directory.corrupt("it is empty")
        if self.format == 1:
            from spamnb._store.entries.format1 import view_as_format2

            view_as_format2(connection)

    def run(self, statement: str, values: Sequence[Any] = ()) -> Any:
        """Run a statement."""
        return self._connection.execute(statement, values)

    def run_many(self, statement: str, values: Sequence[Sequence[Any]]) -> None:
        """Run a statement for each set of values."""
        self._connection.executemany(statement, values)

    def insert(self, table: str, values: Sequence[Sequence[Any]]) -> None:
        """Add records, several to a statement. Rows go in the order that fills the pages best."""
        values = _page_by_page(values) if table == "rows" else values
        for start in range(0, len(values), _INSERTED_TOGETHER):
            some = values[start : start + _INSERTED_TOGETHER]
            places = ",".join([f"({','.join('?' * len(some[0]))})"] * len(some))
            # With OR FAIL, SQLite keeps no copies of pages for taking back this statement alone.
            self.run(f"INSERT OR FAIL INTO {table} VALUES {places}", [*chain.from_iterable(some)])

    def corrupt(self, cause: str) -> StoreError:
        """The error to raise for damage to the file."""
        return self._directory.corrupt(cause)

    def stamp(self) -> Stamp:
        """The file's size and time."""
        return self._directory.stamp() or (0, 0)

    def size(self, state: StoredState) -> int:
        """The bytes of the pages in use."""
        pages, free, page_size = (
            int(self.run(f"PRAGMA {name}").fetchone()[0])
            for name in ("page_count", "freelist_count", "page_size")
        )
        return (pages - free) * page_size

    def upgrade(self) -> None:
        """Make the tables that the file lacks, and convert those of format 1."""
        tables = {}
        if self.format == 1:
            from spamnb._store.entries.format1 import dismantle

            tables = dismantle(self._connection)
        for table in TABLES:
            if not table.server_only:
                self.run(_create(table))
        for name, values in tables.items():
            self.insert(name, values)
        self.run(f"PRAGMA application_id = {_APPLICATION}")
        self.run(f"PRAGMA user_version = {FORMAT}")
        self.format = FORMAT

    def verify(self) -> None:
        """Run SQLite's integrity check, and look for rows without an entry."""
        (finding,) = self.run("PRAGMA integrity_check(1)").fetchone()
        if finding != "ok":
            raise Damaged(finding.splitlines()[-1])
        query = "SELECT 1 FROM rows WHERE digest NOT IN (SELECT digest FROM main.messages)"
        if self.run(query).fetchone():
            raise Damaged("a row has no entry")

    def finish(self) -> None:
        """Commit to the file."""
        self.run("COMMIT")


def _create(table: TableSchema) -> str:
    """The statement that makes a table, if it is missing."""
    rules = {table.key: " PRIMARY KEY", "name": ""}  # a site has no name
    parts = [f"{n} {kind.upper()}{rules.get(n, ' NOT NULL')}" for n, kind in table.types.items()]
    parts += [f"PRIMARY KEY ({table.key})"] if "," in table.key else []
    layout = " WITHOUT ROWID" if table is MESSAGES else ""
    return f"CREATE TABLE IF NOT EXISTS {table.name} ({', '.join(parts)}){layout}"


def _page_by_page(records: Sequence[Sequence[Any]]) -> list[Sequence[Any]]:
    """Order rows so that they fill SQLite's pages.

    A page holds only two or three rows. In any order, they would leave a fifth of it empty.
    """
    waiting = sorted(records, key=lambda record: (len(record[2]) + _CELL_BYTES) % _PAGE)
    sizes = [(len(record[2]) + _CELL_BYTES) % _PAGE for record in waiting]
    ordered, room = [], 0
    while waiting:
        place = bisect_right(sizes, room) - 1  # the largest that fits, or else the largest of all
        room = (room if place >= 0 else _PAGE - _CELL_BYTES) - sizes.pop(place)
        ordered.append(waiting.pop(place))
    return ordered
