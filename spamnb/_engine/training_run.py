"""The one way to change the training: gather messages to learn and to forget, then commit."""

from __future__ import annotations

import os
import time
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager
from functools import partial

from spamnb._counts.table import Table
from spamnb._engine import kept_senders
from spamnb._engine.learn import LabelledRow, learn, outcome_of
from spamnb._errors import SpamnbError, StoreError
from spamnb._message.digest import digests
from spamnb._message.reports import is_report, unwrap
from spamnb._model.entry import Entry, having_rows, new_entries
from spamnb._model.method import Method
from spamnb._model.personal import can_layer
from spamnb._model.reweigh import weigh_within
from spamnb._model.verdict import HAM, SPAM
from spamnb._store.database import Database
from spamnb._store.history import Origin as Origin
from spamnb._store.transaction import BULK, Transaction
from spamnb._tokens.tokenizer import read_rows

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import IO, Any

    from spamnb._engine.agreement import Agreement

Prepared = tuple[bytes, bytes | None]  # a digest, and a packed row unless the message is known
_Ticket = bytes | tuple[int, int]  # a row, or its place and size in the spool's file
_CHUNK_BYTES = 96 << 20  # of rows: held in memory, and learned under one lock


class _RowSpool:
    """Keeps rows in memory, and those past a limit in a temporary file that has no name.

    `SpooledTemporaryFile` would hold each row twice, and its import would slow a lone `learn`.
    """

    def __init__(self) -> None:
        self.size = 0
        self._file: IO[bytes] | None = None

    def put(self, row: bytes) -> _Ticket:
        """Keep a row, and return what `get` needs to find it."""
        self.size += len(row)
        if self.size <= _CHUNK_BYTES:
            return row
        if self._file is None:
            from tempfile import TemporaryFile

            self._file = TemporaryFile(buffering=1 << 20)  # noqa: SIM115
        return self._file.tell(), self._file.write(row)

    def get(self, ticket: _Ticket) -> bytes:
        """The row for which `put` gave this ticket."""
        if isinstance(ticket, bytes):
            return ticket
        assert self._file is not None
        self._file.flush()
        return os.pread(self._file.fileno(), ticket[1], ticket[0])

    def get_all(self, tickets: Iterable[Any]) -> Iterable[bytes]:
        """`get` for each."""
        return map(self.get, tickets) if self._file else tickets

    def close(self) -> None:
        """Free the file."""
        if self._file:
            self._file.close()


class TrainingRun:
    """Gathers messages to learn and to forget. Nothing is stored before its one `commit`.

    All runs with one `origin` make one item of the history. A `fresh` run replaces the whole
    training, and a `dry_run` only counts what it would do.
    """

    def __init__(
        self,
        database: Database,
        method: Method,
        size_limit: int,
        origin: Origin,
        fresh: bool = False,
        dry_run: bool = False,
        authserv_id: bytes = b"",
    ) -> None:
        self.origin, self.fresh, self.dry_run, self.started = origin, fresh, dry_run, time.time()
        self.outcomes: tuple[Counter[str], Counter[str]] = Counter(), Counter()  # by label
        self.forgotten = 0  # of the messages given to `forget`, those that were known
        self.conflicts: list[tuple[str, str]] = []  # one message's names as ham and as spam
        self.unopened: set[bytes] = set()  # reports that a sender may have made
        self.names: tuple[dict[bytes, str], dict[bytes, str]] = {}, {}  # by label and digest
        # Each is shown every batch by digest, with its label, on the thread that prepares it.
        self.observers: list[Callable[[int | None, dict[bytes, bytes]], None]] = []
        self.agreement: Agreement | None = None  # the site's, in a user's run
        self._database, self._method, self._size_limit = database, method, size_limit
        self._authserv_id = authserv_id
        self._learned: dict[bytes, str] = {}  # the outcomes
        self._known: dict[bytes, int] | None = {} if fresh else None
        self._rows: tuple[dict[bytes, _Ticket], ...] = {}, {}
        self._explicit: set[bytes] = set()
        self._unwanted: dict[bytes, int | None] = {}  # to forget, if it has this label
        self._spool = _RowSpool()

    def expect_many(self) -> None:
        """Look up what is known, which `prepare` then need not tokenize."""
        if self._known is None:
            self._known = self._database.known()

    def prepare(
        self, label: int | None, messages: list[bytes], is_utf8: bool = False
    ) -> list[Prepared]:
        """Tokenize messages for `add`, on any thread. The label is None if it is not yet known."""
        if any(map(is_report, messages)):
            messages = list(map(unwrap, messages))
            self.unopened.update(digests(filter(is_report, messages)))
        found, known, method = digests(messages), self._known, self._method
        wanted = dict(zip(found, messages, strict=True))
        for observe in self.observers:
            observe(label, wanted)
        if known:
            wanted = {d: raw for d, raw in wanted.items() if known.get(d, -1) != label}
        read, _ = read_rows(wanted.values(), method.reading, is_utf8, self._authserv_id)
        packed = method.pack(read)
        rows = dict(zip(wanted, packed, strict=True))
        return list(zip(found, map(rows.get, found), strict=True))

    def add(self, label: int, name: str, prepared: Prepared, explicit: bool = False) -> None:
        """Have a prepared message learned. `name` says where it came from.

        An `explicit` label is a user's correction: the message is weighed until it is on its own
        side, even if it is known. So is a message that is alone in its run.
        """
        digest, row = prepared
        if explicit:
            self._explicit.add(digest)
        if digest in self.names[label]:
            self.outcomes[label]["known"] += 1
        else:
            self.names[label][digest] = name
        if row is not None and digest not in self._rows[label]:
            self._rows[label][digest] = self._spool.put(row)

    def add_message(
        self, label: int, raw: bytes, is_utf8: bool = False, *, explicit: bool = False
    ) -> bytes:
        """`prepare` and `add` one message, and return its digest."""
        (prepared,) = self.prepare(None if explicit else label, [raw], is_utf8)
        self.add(label, "", prepared, explicit)
        return prepared[0]

    def forget(self, digests: Iterable[bytes], label: int | None = None) -> None:
        """Have messages forgotten, before any is learned. With a `label`, only those under it."""
        for digest in digests:
            self._unwanted[digest] = label
            if self._known:
                self._known.pop(digest, None)

    def leave_out(self, digests: Iterable[bytes]) -> None:
        """Drop messages that were added."""
        for digest in digests:
            for label in HAM, SPAM:
                self.names[label].pop(digest, None)
                self._rows[label].pop(digest, None)

    def messages(self, label: int) -> int:
        """How many distinct messages were added with this label."""
        return len(self.names[label])

    def may_be_new(self, digest: bytes) -> bool:
        """False if `expect_many` found the message known."""
        return not (self._known and digest in self._known)

    def outcome(self, digest: bytes) -> str:
        """What `commit` made of a message that was added: "new", "moved", "refreshed", "known"."""
        return self._learned.get(digest, "known")

    def commit(self, progress: Callable[[int, int], None] = lambda done, total: None) -> None:
        """Forget, and then learn. A message that was given with both labels is left out."""
        ham, spam = self.names
        both = sorted(ham.keys() & spam.keys())
        self.conflicts = [(ham[digest], spam[digest]) for digest in both]
        self.leave_out(both)
        corrections = self._corrections() if self.agreement else []
        if len(ham) + len(spam) == 1:
            self._explicit.update(ham, spam)
        try:
            if self.fresh:
                self._start_over(self._chunks(progress))
            else:
                self._commit_forgetting()
                for rows in self._chunks(progress):
                    self._commit_chunk(rows)
        finally:
            self._spool.close()
        if self._learned and self.origin.is_correction and not self.dry_run:
            self._database.store().note_correction()
        if self.agreement and self._learned:
            self.agreement.hear(self._database, corrections, has_ham=bool(ham))
        for counts, names in zip(self.outcomes, self.names, strict=True):
            counts.update(map(self.outcome, names))

    def _corrections(self) -> list[LabelledRow]:
        """The messages whose labels are the user's own word."""
        return [
            (digest, label, self._spool.get(ticket))
            for label in (HAM, SPAM)
            for digest, ticket in self._rows[label].items()
            if digest in self._explicit or self.origin.is_correction
        ]

    def _senders(self, entries: list[Entry]) -> set[int]:
        """The senders whose mail a site is to record as kept. Ask before rows are dropped."""
        is_site = can_layer(self._method) and not self._database.weigher
        return kept_senders.senders_of(entries, self._method) if is_site else set()

    def _chunks(self, progress: Callable[[int, int], None]) -> Iterator[list[LabelledRow]]:
        """Cut the rows by digest, so that each chunk is a fair sample. Corrections come last."""
        spam, tickets = self._rows[SPAM], self._rows[HAM] | self._rows[SPAM]
        waiting = sorted(tickets)
        waiting.sort(key=self._explicit.__contains__)
        count = self._spool.size // _CHUNK_BYTES + 1 if waiting else 0  # rows may all be empty
        for i in range(count):
            start, end = len(waiting) * i // count, len(waiting) * (i + 1) // count
            progress(start, len(waiting))
            some = waiting[start:end]
            labels, rows = map(int, map(spam.__contains__, some)), map(tickets.__getitem__, some)
            yield list(zip(some, labels, self._spool.get_all(rows), strict=True))

    def _writing(self, create: Method | None) -> AbstractContextManager[Transaction]:
        """Begin a transaction. With no database, make one with the method `create`."""
        return self._database.transaction(write=True, create=create, size_limit=self._size_limit)

    def _commit_forgetting(self) -> None:
        """Remove the unwanted messages, in one transaction."""
        unwanted, database = self._unwanted, self._database

        def matching(found: dict[bytes, Entry]) -> list[Entry]:
            olds = [old for old in found.values() if unwanted[old.digest] in (None, old.label)]
            self.forgotten = len(olds)
            return olds

        if unwanted and self.dry_run:
            matching(database.entries_of(list(unwanted)))
        elif unwanted and not database.store().is_absent():
            with self._writing(None) as change:
                if olds := matching(change.entries.find(list(unwanted))):
                    change.remove(olds)
                    change.reweigh_if_due(len(olds))
                    change.commit(self.origin)

    def _commit_chunk(self, rows: list[LabelledRow]) -> None:
        """Learn some of the messages, in one transaction."""
        entries, digests = new_entries(rows, self._method, time.time()), [row[0] for row in rows]
        if self.dry_run:
            olds = self._database.entries_of(digests)
            outcomes = [outcome_of(entry, olds.get(entry.digest)) for entry in entries]
        else:
            senders: Callable[[], set[int]] = partial(self._senders, entries)
            if len(entries) >= BULK:  # find them while making a new database waits for the disk
                from spamnb._base.batches import in_background

                senders = in_background(senders)
            with self._writing(self._method) as change:
                if (now := change.state.method) != self._method:
                    cause = f"has changed to the {now.name} method and token scheme {now.scheme}"
                    path = self._database.directory.path
                    raise StoreError(f"{path} {cause}: run this again", os.EX_TEMPFAIL)
                kept_senders.record(change.entries, kept_senders.SITE, senders())
                outcomes = learn(change, entries, self._explicit)
                if change.has_changes:
                    change.commit(self.origin)
        self._learned.update(zip(digests, outcomes, strict=True))

    def _start_over(self, chunks: Iterable[list[LabelledRow]]) -> None:
        """Replace everything, in one transaction. The lock is not held until then."""
        entries: list[Entry] = []
        table, method, weigher = Table(), self._method, self._database.weigher
        weighing = weigher(method) if weigher else method
        senders: set[int] = set()
        for rows in chunks:
            entries += (new := new_entries(rows, method, time.time()))
            senders |= self._senders(new)
            del table
            table = weigh_within(having_rows(entries), weighing, len(entries), self._size_limit)
        if not entries:
            cause = "each message is both ham and spam, or was filed by sort and not read since"
            raise SpamnbError(f"nothing was replaced: {cause}; name other sources", os.EX_NOINPUT)
        if not self.dry_run:
            with self._writing(method) as change:
                change.replace(method, entries, table)
                kept_senders.record(change.entries, kept_senders.SITE, senders)
                change.commit(self.origin)
        self._learned = {entry.digest: "new" for entry in entries}
