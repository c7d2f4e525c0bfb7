"""One change to a database: under the writers' lock, into the entries, then into the snapshot."""

from __future__ import annotations

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext

from spamnb._counts.table import Table
from spamnb._errors import Damaged
from spamnb._model.entry import Entry, by_label, having_rows, row_sizes
from spamnb._model.method import Method
from spamnb._model.reweigh import is_due, most_entries, weigh_within
from spamnb._store.entries.backend import Backend, Change, EntryTransaction
from spamnb._store.entries.checksums import StoredState
from spamnb._store.entries.records import pack_step
from spamnb._store.entries.schema import FORMAT
from spamnb._store.history import (
    CHANGES,
    COUNTERS,
    LOST_ROWS,
    MOST_REPLACED,
    REPLACED,
    SAME_ROW,
    SIDE_EFFECTS,
    History,
    Origin,
    pack_training,
)
from spamnb._store.snapshot.cache import SnapshotCache

BULK = 32  # this many messages at once are weighed together with the kept rows
_INDEX_BYTES = 400_000  # that weighing sets aside for the index, and a small table does without
Weigher = Callable[[Method], Method]


def _without_same_row(old: Entry | None, new: Entry | None) -> Entry | None:
    """An earlier entry as the history over a base keeps it: without a row that stays anyway.

    So hundreds of moved messages fit in a user's small history. Should the row be dropped later
    for lack of weight, an undo still gives the message its label back.
    """
    return old.with_row(SAME_ROW) if old and new and old.row and old.row == new.row else old


class Transaction:
    """One change to a training, which keeps its entries, counts and history in step.

    Nothing is stored before `commit`, which leaves the files within `size_limit`.
    """

    def __init__(
        self,
        cache: SnapshotCache,
        entries: EntryTransaction,
        state: StoredState,
        size_limit: int,
        weigher: Weigher | None = None,
    ) -> None:
        self.entries, self.state, self.history = entries, state, History(entries)
        self.weigher = weigher
        self._cache, self._size_limit = cache, size_limit
        self._writer = cache.writer(entries, state)
        self._changes: list[Change] | None = []  # to the table, unless that was made anew
        self._counters = COUNTERS.pack(state.unweighed, state.weighed)
        self._earlier: dict[bytes, Entry | None] = {}  # of all that was touched
        self._requested: dict[bytes, Entry | None] = {}  # the outcome, where it is no side effect
        self._replaced: list[int] | None = None  # the counts, if everything was
        self._old_training = b""  # the step that then holds what was there

    @property
    def method(self) -> Method:
        """What weighs the rows."""
        return self.weigher(self.state.method) if self.weigher else self.state.method

    @property
    def has_changes(self) -> bool:
        """Whether a message was added or removed."""
        return bool(self._requested or self._replaced)

    def table(self, row: bytes | None) -> Table:
        """A copy of the table as this transaction has left it: whole, or for one row."""
        return self._writer.table(row)

    def _count(self, entries: list[Entry], sign: int) -> None:
        """Put entries into the counts, or with a `sign` of -1 take them out."""
        state, changes = self.state, []
        for entry in entries:
            state.messages[entry.label] += sign
            state.row_bytes += sign * entry.size
            changes += state.method.changes(entry, sign)
        self._writer.add(changes)
        if self._changes is not None:
            self._changes += changes

    def _note_new(self, entries: list[Entry], requested: bool) -> None:
        """Note for the history that entries were added."""
        for entry in entries:
            self._earlier.setdefault(entry.digest, None)
            if requested or entry.digest in self._requested:
                self._requested[entry.digest] = entry

    def _note_old(self, old: Entry, keeps_row: bool) -> None:
        """Note for the history what an entry was, before this transaction first touched it."""
        earlier = self._earlier.setdefault(old.digest, old.with_row(old.row and SAME_ROW))
        if earlier and earlier.row == SAME_ROW and not keeps_row:
            earlier.row = old.row

    def add(self, entries: list[Entry], requested: bool = True) -> None:
        """Add weighed entries. If not `requested`, it is a side effect, which is not listed."""
        self.entries.add(entries)
        self._count(entries, 1)
        self._note_new(entries, requested)
        self.state.unweighed += len(entries)

    def remove(self, entries: list[Entry], requested: bool = True) -> None:
        """Remove entries, as they are stored."""
        self.entries.remove(entries)
        self._count(entries, -1)
        for entry in entries:
            self._note_old(entry, keeps_row=False)
            if requested or entry.digest in self._requested:
                self._requested[entry.digest] = None
        self.state.unweighed += len(entries)

    def set_weights(self, olds: list[Entry], news: list[Entry]) -> None:
        """Give entries other weights and parts, as a side effect."""
        self.entries.update(news)
        self._count(olds, -1)
        self._count(news, 1)
        for old in olds:
            self._note_old(old, keeps_row=True)

    def is_bulk(self, messages: int) -> bool:
        """Whether a change of so many messages calls for a re-weigh."""
        return messages >= BULK or self.weigher is not None

    def reweigh_if_due(self, messages: int = 0) -> None:
        """Re-weigh if that is due, or if a change of so many `messages` calls for it."""
        is_time = self.is_bulk(messages) or is_due(self.state.unweighed, self.state.weighed)
        if is_time or self.method.needs_reweigh(self.table):
            self.reweigh()

    def reweigh(self, new: list[Entry] | None = None) -> None:
        """Weigh the kept rows and the `new` entries from nothing, and store the outcome."""
        self._forget_excess(len(new or []))
        self._weigh(self._size_limit, new or [])

    def _forget_excess(self, coming: int) -> None:
        """Forget the oldest messages, if with those `coming` too many would be known."""
        excess = sum(self.state.messages) + coming - most_entries(self._size_limit)
        if excess > 0:
            self.remove(self.entries.oldest(excess), requested=False)

    def _weigh(self, size_limit: int, new: list[Entry]) -> None:
        """Weigh all the rows within a size, and store what that changed."""
        state = self.state
        olds = self.entries.kept(state)
        kept = [old.with_row(old.row) for old in olds]
        for label, side in enumerate(by_label(new)):
            state.messages[label] += len(side)
        self._writer.replace(Table())  # frees the old table first
        rows, room = kept + having_rows(new), size_limit - self.history.size()
        self._take(weigh_within(rows, self.method, sum(state.messages), room), rows)
        changed = []
        for old, entry in zip(olds, kept, strict=True):
            if entry.weight != old.weight or entry.window_mask != old.window_mask or not entry.row:
                changed.append(entry)
                self._note_old(old, keeps_row=bool(entry.row))
        with self._writer.packing() if len(new) >= BULK else nullcontext():
            self.entries.update(changed)
            self.entries.add(new)
        self._note_new(new, requested=True)

    def _take(self, table: Table, entries: list[Entry]) -> None:
        """Start from the table of all the entries that may have rows."""
        state, sizes = self.state, row_sizes(having_rows(entries))
        state.unweighed, state.weighed, state.row_bytes = 0, len(sizes), sum(sizes)
        self._writer.replace(table)
        self._changes = None

    def replace(self, method: Method, entries: list[Entry], table: Table) -> None:
        """Replace the whole training. Of what came before, only the like of this can be undone."""
        state, history = self.state, self.history
        try:
            self._old_training = pack_training(state, self.entries.every())
        except Damaged:  # then this is the cure
            self._old_training = b""
        self.entries.clear()
        self.entries.add(entries)
        kept = history.replacements()[1 - MOST_REPLACED :]
        history.strip(item for item in history.items() if item.number not in kept)
        self._replaced = [len(entries), 0, 0, sum(state.messages)]
        state.method, state.messages = method, [len(side) for side in by_label(entries)]
        self._take(table, entries)

    def size(self) -> int:
        """The bytes that the files would take after a commit."""
        return self.entries.size(self.state) + self._writer.size()

    def _drop_replaced(self, size: int) -> None:
        """Let go of replaced trainings, the oldest first, until the files fit."""
        for number in self.history.replacements():
            if self.size() > size:
                self.history.strip(self.history.items("WHERE number = ?", number))

    def shrink(self, size: int) -> int:
        """Drop rows, but no digests, until the files fit or no row is left. Return their size."""
        self._drop_replaced(size)
        self.history.drop_side_effects()
        self.history.trim(size)
        allowance = size + _INDEX_BYTES
        while True:
            self._weigh(allowance, [])
            found = self.size()
            if found <= size or not self.state.weighed:
                return found
            allowance = int(min(allowance, found + _INDEX_BYTES) * 0.97 * size / found)

    def _counts(self) -> list[int]:
        """How many messages are new, moved, refreshed and forgotten."""
        counts = [0, 0, 0, 0]
        for digest, entry in self._requested.items():
            old = self._earlier[digest]
            counts[3 if not entry else 0 if not old else 1 if old.label != entry.label else 2] += 1
        return counts

    def _steps(self) -> dict[int, bytes]:
        """What it takes to undo this commit, by kind of step."""
        requested, earlier = self._requested, self._earlier
        olds = map(earlier.get, requested)
        if self.weigher:
            olds = map(_without_same_row, olds, requested.values())
        changes = pack_step(zip(requested, requested.values(), olds, strict=True))
        effects = [(d, None, old) for d, old in earlier.items() if d not in requested]
        steps = {CHANGES: changes, SIDE_EFFECTS: self._counters + pack_step(effects)}
        if len(requested) >= BULK:
            lost = ((d, None, old) for d, _, old in effects if old and old.weight and old.row)
            steps[LOST_ROWS] = pack_step(lost)
        return steps

    def commit(
        self, origin: Origin | None = None, *, trained: float | None = None, undoable: bool = True
    ) -> None:
        """Store the change with its item of the history, and publish the snapshot.

        `trained` is the time of the last training, if that is not now.
        """
        origin, history, state = origin or Origin("change"), self.history, self.state
        if self._replaced:
            steps = {REPLACED: self._old_training} if self._old_training else {}
        else:
            steps = self._steps() if undoable else {}
        item = history.record(origin, self._replaced or self._counts(), state.generation, steps)
        history.trim(self._size_limit, item)
        self._fit_limit()
        if self._replaced:
            item.undoable = item.number in history.replacements()
        state.trained = time.time() if trained is None else trained
        self.commit_records()
        origin.number, origin.undoable = item.number, item.undoable

    def _fit_limit(self) -> None:
        """Give up what is least needed, until the files are within the size limit."""
        limit = self._size_limit
        if self.size() <= limit:
            return
        self._drop_replaced(limit)
        if self.size() > limit:
            self.history.drop_side_effects()
        if self.size() > limit:
            self._forget_excess(0)
            self.shrink(limit * 9 // 10)  # with room to grow, so that this is seldom needed

    def commit_records(self) -> None:
        """Commit without an item of the history: for records that are no part of the training."""
        if not (self.state.generation or self._replaced) and (file := self._cache.open_file()):
            self.entries.protect(file.state)
        self._writer.size()  # which reads what it needs of the entries
        self.entries.commit(self.state, self._changes)
        self._cache.publish(self._writer)


@contextmanager
def locked_entries(
    store: Backend, *, write: bool, create: Method | None = None
) -> Iterator[tuple[EntryTransaction, StoredState]]:
    """The entries, under the writers' lock. With none, start with the method `create`.

    To `write` is to bring them to today's format, as a part of the same commit.
    """
    directory = store.directory
    if create is None and store.is_absent():
        raise store.missing()
    with directory.locked(durable=store.durable), store.transaction(write) as entries:
        state = entries.revision() or (StoredState(0, 0, create, 0, 0) if create else None)
        if state is None:
            raise store.missing()
        if write and entries.format == 1:
            from spamnb._store.audit import audit

            audit(directory, entries, state)  # or damage would get a checksum
        if write and entries.format < FORMAT:
            entries.upgrade()
        yield entries, state


@contextmanager
def transaction(
    cache: SnapshotCache,
    store: Backend,
    write: bool,
    create: Method | None,
    size_limit: int,
    weigher: Weigher | None,
    user: bytes | None,
) -> Iterator[Transaction]:
    """Begin a `Transaction` on a store, under the writers' lock."""
    with locked_entries(store, write=write, create=create) as (entries, state):
        state.user = state.user if user is None else user
        yield Transaction(cache, entries, state, size_limit, weigher)
