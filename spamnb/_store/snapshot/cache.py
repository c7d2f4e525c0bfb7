"""The one owner of a database's snapshot: it finds the current one, mends it and publishes it.

Reading never waits for a writer, and opens the entry store only if the file is in doubt.
"""

from __future__ import annotations

import os
from _thread import _local

from spamnb._base.forks import forks
from spamnb._base.stamps import file_stamp
from spamnb._counts.table import Table
from spamnb._errors import Damaged, LockTimeout, StoreError, Unavailable, WouldWait
from spamnb._model.state import State
from spamnb._model.weighted import DEFAULT
from spamnb._store.directory import REMOTE, DatabaseDir
from spamnb._store.snapshot.file import Snapshot, SnapshotFile

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import TypeVar

    from spamnb._store.entries.backend import EntryTransaction
    from spamnb._store.entries.checksums import StoredState
    from spamnb._store.snapshot.writer import SnapshotWriter

    Result = TypeVar("Result")

BRIEF = 2.0  # seconds that a reader waits for SQLite, if it has no snapshot at all
_this_thread = _local()


def never_wait() -> None:
    """Have this thread raise `WouldWait` from now on, where it would have to mend a snapshot."""
    _this_thread.never_waits = True


def require_waiting() -> None:
    """Raise `WouldWait` on a thread that must not wait."""
    if hasattr(_this_thread, "never_waits"):
        raise WouldWait


class SnapshotCache:
    """Keeps a database's current snapshot open, and rebuilds one that is damaged or behind."""

    def __init__(self, directory: DatabaseDir) -> None:
        self.directory = directory
        self.close()

    def close(self) -> None:
        """Free the memory and the open file."""
        self._file: SnapshotFile | None = None
        self._held: tuple[object, Snapshot] | None = None  # current while the files look like this
        self._loading: Callable[[], tuple[State, Table] | None] | None = None
        self._forks = forks.count

    def _leave_parent(self) -> None:
        """Start anew after a fork: another thread may have been in the middle of a snapshot."""
        if self._forks != forks.count:
            self.close()

    def read(self, action: Callable[[Snapshot], Result]) -> Result:
        """Apply `action` to the current snapshot. With no database, its generation is 0."""
        self._leave_parent()
        try:
            return action(self._current(trust_file=True))
        except Damaged:
            return action(self._current(trust_file=False))

    def load_ahead(self) -> None:
        """Start to load the file's table on another thread, for `whole_table`. It mends nothing."""
        from spamnb._base.batches import in_background

        def load() -> tuple[State, Table] | None:
            try:
                file = SnapshotFile(self.directory.snapshot)
                return file.state, file.table()
            except (OSError, Damaged):
                return None

        self._loading = in_background(load)

    def whole_table(self, snapshot: Snapshot) -> Table:
        """The caller's own copy of a snapshot's table: the one loaded ahead, if it is that."""
        loading, self._loading = self._loading, None
        loaded = loading() if loading and isinstance(snapshot, SnapshotFile) else None
        return loaded[1] if loaded and loaded[0].same(snapshot.state) else snapshot.table()

    def open_file(self) -> SnapshotFile | None:
        """The file as it stands, whether or not it is current."""
        self._leave_parent()
        file = self._file
        try:
            if file is None or not file.follow(os.stat(self.directory.snapshot)):
                file = SnapshotFile(self.directory.snapshot)
        except (OSError, Damaged):
            file = None
        self._file = file
        return file

    def writer(
        self, entries: EntryTransaction, state: StoredState, trust_file: bool = True
    ) -> SnapshotWriter:
        """Begin the next snapshot from that of `state`, mending the file first. Hold the lock."""
        from spamnb._store.snapshot.writer import SnapshotWriter

        file = self.open_file() if trust_file else None
        writer = SnapshotWriter(self.directory, entries, state, file)
        is_current = file and file.state.same(state) and file.state.stamp == entries.stamp()
        if state.generation and not is_current and os.access(self.directory.path, os.W_OK):
            entries.verify()  # something else may have written to it
            if file := self.publish(writer):
                return SnapshotWriter(self.directory, entries, state, file)
        return writer

    def publish(self, writer: SnapshotWriter) -> SnapshotFile | None:
        """Write the next snapshot.

        Hold the lock. Failure loses nothing: the file is seen to be behind the entries.
        """
        try:
            self._file = writer.write()
        except OSError:
            return None
        return self.open_file()

    def _current(self, trust_file: bool) -> Snapshot:
        """The snapshot that is held if the files are unchanged, or else a fresh one."""
        looks = self.directory.stamp(), looks_of(self.directory.snapshot)
        held = self._held
        if trust_file and held and held[0] == looks:
            return held[1]
        file = self.open_file() if trust_file else None
        snapshot: Snapshot
        if file and file.state.stamp in (looks[0], REMOTE):
            snapshot, lasts = file, True
        elif not file and looks[1] and os.path.exists(self.directory.synced):
            self.directory.request_repair()
            raise Unavailable(f"{self.directory.snapshot} cannot be read: run `spamnb sync`")
        elif looks[0] is None or os.path.exists(self.directory.synced):
            snapshot, lasts = untrained(), True
        else:
            require_waiting()
            snapshot, lasts = self._recover(trust_file, held[1] if held else None)
        self._held = looks if lasts else None, snapshot
        return snapshot

    def _recover(self, trust_file: bool, last: Snapshot | None) -> tuple[Snapshot, bool]:
        """The best snapshot to be had, and whether it is that of the entries."""
        from contextlib import ExitStack

        from spamnb._base.files import lock

        with ExitStack() as held:
            try:
                held.enter_context(lock(self.directory.path, timeout=0))
                locked, busy = True, False
            except (LockTimeout, OSError) as error:  # it may be entered, but not opened
                locked, busy = False, isinstance(error, LockTimeout)
            file = self.open_file() if trust_file else None  # a writer may just have finished
            if file and (busy or file.state.stamp == self.directory.stamp()):
                return file, False  # it lacks no more than a commit that has not returned
            spare = file or (last if last and (trust_file or last.is_loaded) else None)
            try:
                return self._from_entries(file, locked, 0 if spare else BRIEF), True
            except StoreError as error:
                if not (busy or isinstance(error, Unavailable)):
                    raise
                if spare and (file or busy or error.exit_code == os.EX_TEMPFAIL):
                    return spare, False
                if isinstance(error, Unavailable):
                    raise
                # With the lock held by another, such as a `cp` of a backup, it need not be corrupt.
                raise Unavailable(f"{self.directory.path} is being rewritten: try again") from None

    def _from_entries(self, file: SnapshotFile | None, locked: bool, timeout: float) -> Snapshot:
        """Make the snapshot from `messages.sqlite`, and write it if the lock is held."""
        from spamnb._store.entries.sqlite import SqliteBackend
        from spamnb._store.snapshot.writer import SnapshotWriter

        with SqliteBackend(self.directory).transaction(timeout=timeout) as entries:
            state = entries.revision()
            if state is None:
                return untrained()
            if locked:
                return self.writer(entries, state, file is not None).snapshot()
            return SnapshotWriter(self.directory, entries, state, file).snapshot()


def looks_of(path: str) -> tuple[int, ...] | None:
    """What differs once a file has changed. None if it is missing."""
    try:
        return file_stamp(path)
    except OSError:
        return None


def untrained() -> Snapshot:
    """The snapshot of a database that does not exist."""
    return Snapshot(State(0, 0, DEFAULT, 0, 0), Table())
