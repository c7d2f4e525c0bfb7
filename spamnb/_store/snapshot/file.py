"""The file that readers classify from: a token table, and a log of the changes since.

    record(header)  blocks  record(state, changes) ...

A record is a size, a CRC-32 and a payload. The file is only appended to or replaced whole.
It is derived from the entries, so a reader that finds it damaged has it rebuilt.
"""

from __future__ import annotations

import os
from _struct import Struct  # `struct` is one more import
from _thread import allocate_lock
from zlib import crc32

from spamnb._counts.table import Table
from spamnb._errors import Damaged
from spamnb._model.state import State
from spamnb._model.weighted import DEFAULT
from spamnb._store.snapshot.blocks import index_bits, pack_table, unpack_table

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

    from spamnb._model.method import Judged
    from spamnb._store.entries.backend import Change

_ORDER = b"le" if Struct("=H").pack(1)[0] else b"be"  # rows are native
_MAGIC = b"spamnb tokens 2 " + _ORDER
_MAGIC_1 = b"spamnb tokens 1 " + _ORDER  # the same, but its index always has 16 bits
_RECORD = Struct("<II")
_HEADER = Struct("<18s4qQQ")  # magic, rows and totals by class, tokens, size of the blocks
_STATE = Struct("<qqBQQqq")
_CHANGE = Struct("<I?i")
_LOG_BYTES = 384 * 1024  # every hook reads the whole log, so it is kept short
_LOG_RECORDS = 256
_UNREAD = State(0, -1, DEFAULT, 0, 0)
COLD_READS = 16  # after this many messages, loading the whole table pays


def _record(payload: bytes) -> bytes:
    """A payload with its size and checksum before it."""
    return _RECORD.pack(len(payload), crc32(payload)) + payload


def _payload(data: memoryview, start: int, least: int) -> memoryview | None:
    """The payload of the record at `start`, or None if that is cut or damaged."""
    if len(data) - start < _RECORD.size:
        return None
    size, checksum = _RECORD.unpack_from(data, start)
    payload = data[start + _RECORD.size :][:size]
    return payload if least <= len(payload) == size and crc32(payload) == checksum else None


def pack_changes(changes: list[Change]) -> bytes:
    """Changes to the counts, as bytes."""
    return b"".join(_CHANGE.pack(len(row) // 4, *rest) + row for row, *rest in changes)


def unpack_changes(data: memoryview) -> list[Change]:
    """The changes that `pack_changes` was given."""
    changes, start = [], 0
    while start + _CHANGE.size <= len(data):
        tokens, label, weight = _CHANGE.unpack_from(data, start)
        start += _CHANGE.size + 4 * tokens
        changes.append((bytes(data[start - 4 * tokens : start]), label, weight))
    return changes


def log_record(state: State, changes: list[Change]) -> bytes:
    """The record of one commit: its state and its changes."""
    method = state.method.number
    head = _STATE.pack(state.id, state.generation, method, *state.messages, *state.stamp)
    return _record(head + pack_changes(changes))


def _read_log_record(payload: memoryview) -> tuple[State, list[Change]]:
    """The state and the changes of one commit."""
    id, generation, number, ham, spam, size, time = _STATE.unpack_from(payload)
    method = DEFAULT
    if number != DEFAULT.number:
        from spamnb._model.registry import METHODS

        if number >= len(METHODS):
            raise Damaged("the snapshot has an unknown method")
        method = METHODS[number]
    state = State(id, generation, method, ham, spam)
    state.stamp = size, time
    return state, unpack_changes(payload[_STATE.size :])


def table_pieces(table: Table) -> tuple[bytes, bytes]:
    """The header and the blocks of a file: all but its log."""
    blocks = pack_table(table, index_bits(table.used))
    header = _HEADER.pack(_MAGIC, *table.rows, *table.totals, table.used, len(blocks))
    return _record(header), blocks


class Snapshot:
    """A table in memory, and the state that it stands for. Safe to share between threads."""

    def __init__(self, state: State, table: Table | None) -> None:
        self.state = state
        self._table = table
        self._lock = allocate_lock()

    @property
    def is_loaded(self) -> bool:
        """Whether it needs no file."""
        return self._table is not None

    def _read(self, row: bytes | None) -> Table:
        """Copy the table, or one row's part of it. Hold the lock."""
        assert self._table is not None
        return self._table.copy() if row is None else self._table.part(row)

    def _to_judge(self, row: bytes) -> Table:
        """A table that has the row's counts, and must not be changed. Hold the lock."""
        assert self._table is not None
        return self._table

    def table(self, row: bytes | None = None) -> Table:
        """The caller's own copy: of the whole table, or of what bears on one row."""
        with self._lock:
            return self._read(row)

    def judge(self, row: bytes) -> Judged:
        """Score a row: its log-odds, its score and the caution."""
        with self._lock:
            return self.state.method.judge(self._to_judge(row), [row])[0]


class SnapshotFile(Snapshot):
    """A snapshot in a file. It reads only the blocks that it needs, until it is asked often."""

    _file = -1

    def __init__(self, path: str, table: Table | None = None) -> None:
        """A `table` spares loading one: it is what was just written."""
        super().__init__(_UNREAD, table)
        self._file = os.open(path, os.O_RDONLY | os.O_NONBLOCK)
        status = os.fstat(self._file)
        self._inode: tuple[int, int] | None = status.st_dev, status.st_ino
        self._start = _RECORD.size + _HEADER.size
        self._header = os.pread(self._file, self._start, 0)
        header = _payload(memoryview(self._header), 0, _HEADER.size)
        if header is None or header[: len(_MAGIC)] not in (_MAGIC, _MAGIC_1):
            raise Damaged("the snapshot's header is damaged")
        magic, *self._sums, self._tokens, size = _HEADER.unpack(header)
        self._bits = index_bits(self._tokens) if magic == _MAGIC else 16
        self._last = 0, b""  # where the newest record begins, and how
        self._log_start: int = self._start + size
        self._end: int = self._log_start
        self._changes: list[Change] = []
        self._records = self._reads = 0
        if not self.follow(status) or not self._records:
            raise Damaged("the snapshot is cut short")

    def __del__(self, close: Callable[[int], None] = os.close) -> None:
        if self._file >= 0:
            close(self._file)

    def follow(self, status: os.stat_result) -> bool:
        """Take in what was appended. False if `status` is not that of this file, whole."""
        with self._lock:
            unread = status.st_size - self._end
            if (status.st_dev, status.st_ino) != self._inode or unread < 0:
                return False
            place, last = self._last
            if self._records and os.pread(self._file, len(last), place) != last:
                return False  # it was overwritten in place
            size = min(unread, 2 * _LOG_BYTES)
            data, start = memoryview(os.pread(self._file, size, self._end) if size else b""), 0
            inode, self._inode = self._inode, None  # if interrupted, it is not followed again
            while payload := _payload(data, start, _STATE.size):
                self.state, changes = _read_log_record(payload)
                self._changes += changes
                self._records += 1
                self._last = self._end + start, bytes(data[start:][: _RECORD.size + _STATE.size])
                start += _RECORD.size + len(payload)
                if self._table:
                    for change in changes:
                        self._table.add(*change)
            self._end, self._inode = self._end + start, inode
            return True

    @property
    def size(self) -> int:
        """The bytes of the file that were found whole."""
        return self._end

    def takes(self, record: bytes) -> bool:
        """Whether the log has room for `record`, and does not end in a torn one."""
        return (
            self._records < _LOG_RECORDS
            and self._end - self._log_start + len(record) <= _LOG_BYTES
            and self._end == os.fstat(self._file).st_size
        )

    def _read(self, row: bytes | None) -> Table:
        """Copy the table or a part: from memory if it is loaded, or else from the file."""
        if row is not None:
            self._count_read()
        if self._table:
            return super()._read(row)
        return self._load_all() if row is None else self._load(Table().part(row), row)

    def _to_judge(self, row: bytes) -> Table:
        """The table in memory, or else the row's part of the file."""
        self._count_read()
        if self._table:
            return self._table
        # The log is added to the tokens that a table has, and so needs all those of the row.
        return self._load(Table().part(row) if self._changes else Table(len(row) // 6), row)

    def _count_read(self) -> None:
        """Load the table, once it has been asked for many rows."""
        self._reads += 1
        if self._reads > COLD_READS and self._table is None:
            self._table = self._load_all()

    def _load_all(self) -> Table:
        """Read the whole table from the file."""
        logged = sum(len(change[0]) for change in self._changes) // 4
        return self._load(Table(min(self._tokens, self._log_start // 4) + logged), None)

    def _load(self, table: Table, row: bytes | None) -> Table:
        """Fill a table from the file, whole or for one row, and apply the log."""
        table.rows, table.totals = self._sums[:2], self._sums[2:]
        try:
            if os.pread(self._file, self._start, 0) != self._header:
                raise Damaged("the snapshot was overwritten")
            unpack_table(self._file, self._start, table, row, self._bits, self._log_start)
        except OSError as error:
            raise Damaged(f"the snapshot cannot be read: {error}") from None
        for change in self._changes:
            table.add(*change, row is None)
        return table
