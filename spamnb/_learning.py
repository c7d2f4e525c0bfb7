"""Learning and forgetting: what a message does to the store, given what the store holds."""

from __future__ import annotations

import os
import time
from collections.abc import Iterable
from contextlib import AbstractContextManager

from spamnb._core import log_odds
from spamnb._entries import Entry
from spamnb._errors import SpamnbError, StoreError
from spamnb._pruning import weigh_within
from spamnb._reader import Reader
from spamnb._rows import unpack_row
from spamnb._table import Table
from spamnb._tokenizer import VERSION
from spamnb._transaction import Transaction, transaction
from spamnb._weighing import interleave, is_due
from spamnb._weights import learn_row

Lesson = tuple[bytes, int, bytes]  # a digest, a label and a packed row
_BULK = 32  # this many messages at once are weighed together with the kept rows


def _entries(lessons: list[Lesson]) -> list[Entry]:
    now = time.time()
    return [Entry(digest, label, 0, now, VERSION, row) for digest, label, row in lessons]


def _outcome(entry: Entry, old: Entry | None) -> str:
    if old is None:
        return "new"
    if old.label != entry.label:
        return "moved"
    return "refreshed" if old.tokenizer < VERSION else "known"


class Learner:
    """A scratch database, which need not survive a power cut, is not `durable`."""

    def __init__(self, reader: Reader, size_limit: int, durable: bool = True) -> None:
        self._reader, self._size_limit, self._durable = reader, size_limit, durable

    def _writing(self, create: str | None) -> AbstractContextManager[Transaction]:
        return transaction(
            self._reader,
            write=True,
            create=create,
            durable=self._durable,
            size_limit=self._size_limit,
        )

    def known(self) -> dict[bytes, int]:
        """The label of each message that need not be tokenized again."""
        if not self._reader.read(lambda snapshot: snapshot.state.generation):
            return {}
        with transaction(self._reader, write=False) as reading:
            return reading.entries.labels(VERSION)

    def learn(self, lessons: list[Lesson], method: str, insist: bool = False) -> list[str]:
        """Say of each lesson whether it was new, known, moved or refreshed.

        With `insist`, a known message that scores on the wrong side gets the weight it lacks.
        """
        entries = _entries(lessons)
        with self._writing(method) as change:
            if change.state.method != method:
                raise other_method(self._reader, change.state.method)
            olds = change.entries.find([entry.digest for entry in entries])
            outcomes = [_outcome(entry, olds.get(entry.digest)) for entry in entries]
            entries = [
                entry
                for entry, outcome in zip(entries, outcomes, strict=True)
                if outcome != "known" or (insist and _is_misjudged(change, entry))
            ]
            if not entries:
                return outcomes
            change.remove([olds[entry.digest] for entry in entries if entry.digest in olds])
            if len(entries) >= _BULK:
                change.reweigh(entries)
            else:
                _reweigh_if_due(change)  # first, so that it cannot undo these corrections
                for entry in interleave(entries):
                    _add(change, entry)
            change.commit()
        return outcomes

    def forget(self, digests: list[bytes]) -> int:
        """Return how many of the messages were known."""
        with self._writing(None) as change:
            olds = list(change.entries.find(digests).values())
            if olds:
                change.remove(olds)
                if len(olds) >= _BULK:
                    change.reweigh()
                _reweigh_if_due(change)
                change.commit()
        return len(olds)

    def start_over(self, chunks: Iterable[list[Lesson]], method: str) -> None:
        """Replace everything in one commit. The lock is not held until then."""
        entries: list[Entry] = []
        table = Table()
        for lessons in chunks:
            entries += _entries(lessons)
            del table
            kept = [entry for entry in entries if entry.row]
            table = weigh_within(kept, method, len(entries), self._size_limit)
        if not entries:
            cause = "each message is both ham and spam, or was filed by sort and not read since"
            raise SpamnbError(f"nothing was replaced: {cause}; name other sources", os.EX_NOINPUT)
        with self._writing(method) as change:
            change.replace(method, entries, table)
            change.commit()


def _reweigh_if_due(change: Transaction) -> None:
    if is_due(change.state.unweighed, change.state.weighed):
        change.reweigh()


def _add(change: Transaction, entry: Entry) -> None:
    entry.weight, state = 1, change.state
    if state.method == "weighted":
        row = unpack_row(entry.row or b"")
        entry.weight = learn_row(change.table(row), row, entry.label)
        if entry.weight:  # it shifts the balance by its share of its own class, which may be small
            state.unweighed += state.weighed // (state.messages[entry.label] + 1)
    change.add([entry])


def _is_misjudged(change: Transaction, entry: Entry) -> bool:
    if change.state.method != "weighted":
        return False
    row = unpack_row(entry.row or b"")
    return bool(row) and (log_odds(change.table(row), [row], True)[0] > 0) != entry.label


def other_method(reader: Reader, method: str) -> StoreError:
    cure = "leave the method out, or start over with `spamnb train --fresh`"
    return StoreError(f"{reader.folder.path} uses the {method} method: {cure}", os.EX_USAGE)
