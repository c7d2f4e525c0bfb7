"""Train on whole sources: read everything first, then learn it in an order of its own."""

from __future__ import annotations

import os
import time
from collections import Counter
from collections.abc import Callable, Iterable, Iterator

from spamnb._filings import filings_path, open_filings
from spamnb._filter import Filter
from spamnb._identity import digests
from spamnb._learning import Lesson
from spamnb._listing import Found
from spamnb._pipeline import each_message
from spamnb._rows import pack_rows
from spamnb._tokenizer import read_rows

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import IO

_CHUNK_BYTES = 64 << 20  # of rows: held in memory, and learned under one lock


class _Spool:
    """Rows in memory, and those past a limit in a temporary file that has no name."""

    def __init__(self) -> None:
        self.size = 0
        self._file: IO[bytes] | None = None

    def put(self, row: bytes) -> bytes | tuple[int, int]:
        self.size += len(row)
        if self.size <= _CHUNK_BYTES:
            return row
        if self._file is None:
            from tempfile import TemporaryFile

            self._file = TemporaryFile(buffering=1 << 20)  # noqa: SIM115
        return self._file.tell(), self._file.write(row)

    def get(self, ticket: bytes | tuple[int, int]) -> bytes:
        if isinstance(ticket, bytes):
            return ticket
        assert self._file is not None
        self._file.flush()
        return os.pread(self._file.fileno(), ticket[1], ticket[0])

    def close(self) -> None:
        if self._file:
            self._file.close()


class Training:
    """`read` each source, then `learn`. Until then nothing is stored."""

    def __init__(self, spam_filter: Filter, fresh: bool = False, jobs: int | None = None) -> None:
        self._folder, self._started = spam_filter._folder, time.time()
        self.outcomes: tuple[Counter[str], Counter[str]] = Counter(), Counter()  # by label
        self.conflicts: list[tuple[str, str]] = []  # one message's names as ham and as spam
        self._learner, self._fresh, self._jobs = spam_filter._learner(), fresh, jobs
        self._method = spam_filter._training_method(fresh)
        self._known: dict[bytes, int] | None = {} if fresh else None
        self._names: tuple[dict[bytes, str], dict[bytes, str]] = {}, {}
        self._rows: tuple[dict[bytes, bytes | tuple[int, int]], ...] = {}, {}
        self._spool = _Spool()

    def read(self, listed: list[Found], label: int) -> Iterator[Found]:
        """Yield each message and each skipped file as it is dealt with."""
        names, rows, textbook = self._names[label], self._rows[label], self._method == "textbook"
        if self._known is None and (len(listed) > 1 or any(map(_is_large, listed))):
            self._known = self._learner.known()
        known = self._known or {}

        def work(messages: list[bytes]) -> list[tuple[bytes, bytes | None]]:
            found = digests(messages)
            wanted = {
                d: raw for d, raw in zip(found, messages, strict=True) if known.get(d) != label
            }
            packed = pack_rows(read_rows(wanted.values(), textbook)[0]) if wanted else []
            by_digest = dict(zip(wanted, packed, strict=True))
            return [(digest, by_digest.get(digest)) for digest in found]

        for found, result in each_message(listed, work, self._jobs):
            if result is not None:
                digest, row = result
                if digest in names:
                    self.outcomes[label]["known"] += 1
                else:
                    names[digest] = found.name
                    if row is not None:
                        rows[digest] = self._spool.put(row)
            yield found

    def messages(self, label: int) -> int:
        return len(self._names[label])

    def leave_out_sorted(self) -> int:
        """Drop what `sort` filed and the user has not seen there. Return how many messages."""
        if not os.path.exists(filings_path(self._folder)):
            return 0
        from spamnb._maildir import is_in, is_read, unique_name

        ham, spam = self._names
        unseen, returned = [], []
        with open_filings(self._folder) as filings:
            for digest, filing in filings.find(ham.keys() ^ spam.keys()).items():
                if filing.returned:
                    continue
                name = ham.get(digest) or spam[digest]
                is_there = is_in(name, filing.folder) or unique_name(name) in filing.leaving
                # A message that was filed just now may have been read before it left the inbox.
                just_filed = self._started <= filing.time <= time.time()
                if just_filed or (is_there and (filing.was_read or not is_read(name))):
                    unseen.append(digest)
                elif digest in ham and not is_there:
                    returned.append(digest)
            filings.note_returned(returned)
        for digest in unseen:
            label = int(digest in spam)
            del self._names[label][digest]
            self._rows[label].pop(digest, None)
        return len(unseen)

    def learn(self, progress: Callable[[int, int], None] = lambda done, total: None) -> None:
        ham, spam = self._names
        for digest in sorted(ham.keys() & spam.keys()):
            self.conflicts.append((ham.pop(digest), spam.pop(digest)))
            for rows in self._rows:
                rows.pop(digest, None)
        for label, rows in enumerate(self._rows):
            self.outcomes[label]["known"] += self.messages(label) - len(rows)
        try:
            if self._fresh:
                self._learner.start_over(self._chunks(progress), self._method)
                for outcomes, rows in zip(self.outcomes, self._rows, strict=True):
                    outcomes["new"] += len(rows)
                return
            for lessons in self._chunks(progress):
                outcomes_now = self._learner.learn(lessons, self._method, len(ham) + len(spam) == 1)
                for lesson, outcome in zip(lessons, outcomes_now, strict=True):
                    self.outcomes[lesson[1]][outcome] += 1
        finally:
            self._spool.close()

    def _chunks(self, progress: Callable[[int, int], None]) -> Iterable[list[Lesson]]:
        """In order of digest, so that each chunk is a fair sample of both classes."""
        waiting = sorted((digest, label) for label in (0, 1) for digest in self._rows[label])
        count = -(-self._spool.size // _CHUNK_BYTES) if waiting else 0
        for i in range(count):
            start, end = len(waiting) * i // count, len(waiting) * (i + 1) // count
            progress(start, len(waiting))
            yield [(d, c, self._spool.get(self._rows[c][d])) for d, c in waiting[start:end]]


def _is_large(found: Found) -> bool:
    """Whether a lone file may be a whole mbox."""
    return found.regular and os.path.getsize(found.path) > 1 << 20
