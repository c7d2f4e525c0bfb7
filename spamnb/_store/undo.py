"""Take items of the history back."""

from __future__ import annotations

import os
from typing import NamedTuple

from spamnb._errors import SpamnbError
from spamnb._model.entry import Entry
from spamnb._store.database import Database
from spamnb._store.entries.backend import EntryTransaction
from spamnb._store.entries.records import unpack_step
from spamnb._store.history import (
    CHANGES,
    COUNTERS,
    LOST_ROWS,
    REPLACED,
    SAME_ROW,
    SIDE_EFFECTS,
    EntryVersion,
    History,
    Item,
    Origin,
    entry_version,
    unpack_training,
)
from spamnb._store.transaction import Transaction

_LISTED = "`spamnb history` lists those"


class Undone(NamedTuple):
    """What an undo did."""

    items: list[Item]  # that were taken back
    skipped: int  # changes among them that cannot be undone, or are no longer on record
    restored: int  # messages that got their earlier label and row back
    forgotten: int  # messages that had been unknown
    left: int  # messages that were changed again since
    origin: Origin  # of the undo itself
    replacement: Item | None  # the item whose replaced training came back
    users: int = 0  # whose training came back with it
    settings: int = 0  # settings and senders that got their earlier values


def undo(
    database: Database,
    size_limit: int,
    numbers: range | None = None,
    since: float | None = None,
    now: float | None = None,
) -> Undone:
    """Undo the items with some `numbers`, those `since` a time, or else the last, in one commit."""
    with database.transaction(write=True, size_limit=size_limit) as change:
        chosen = choose(change.history, numbers, since)
        items, replacing = [i for i in chosen if i.undoable], change.history.replacements()
        first, last = chosen[0].number, chosen[-1].number
        origin = Origin("undo", [str(first) if first == last else f"{first}-{last}"], now)
        if replacement := next((item for item in items if item.number in replacing), None):
            counts = _restore_training(change, replacement, last)
        else:
            counts = _restore_messages(change, items)
        start = numbers.start if numbers else first
        if since is not None:  # items that were pushed out may have been in that time too
            before = change.history.items("WHERE number < ?", first)
            start = before[-1].number + 1 if before else 1
        if change.has_changes:
            change.commit(origin)
    skipped = last - start + 1 - len(items)
    return Undone(items, skipped, *counts, origin, replacement)


def left_of(entries: EntryTransaction, item: Item) -> int | None:
    """How many messages are still as an item left them. None if that is no longer on record."""
    versions = History(entries).versions(item)
    now = entries.find(list(versions))
    left = sum(entry_version(entry) == versions[digest] for digest, entry in now.items())
    return left if versions or item.undoable else None


def choose(history: History, numbers: range | None, since: float | None) -> list[Item]:
    """The items that were asked for, of which at least one can be undone."""
    if numbers is not None:
        first, last = (min(number, 2**62) for number in (numbers.start, numbers.stop - 1))
        items = history.items("WHERE number BETWEEN ? AND ?", first, last)
        cause = f"there is no change {numbers.start}" + f" to {last}" * (first < last)
    elif since is not None:
        items = history.items("WHERE time >= ?", since)
        items = history.items("WHERE number >= ?", items[0].number) if items else []
        cause = "nothing was changed since then"
    else:
        items = history.items("WHERE number = (SELECT max(number) FROM history)")
        cause = "there is nothing to undo"
    if not items:
        raise SpamnbError(f"{cause}: {_LISTED} on record", os.EX_NOINPUT)
    if not any(item.undoable for item in items):
        cause = f"change {items[-1].number} ({items[-1].command}) cannot be undone"
        raise SpamnbError(f"{cause}: {_LISTED} that can", os.EX_USAGE)
    return items


def _restore_training(change: Transaction, item: Item, last: int) -> tuple[int, int, int]:
    """Bring back what an item replaced, and keep what was learned after the item `last`.

    Return how many messages were restored, forgotten and left alone.
    """
    (step,) = change.history.steps(REPLACED, item).values()
    method, counters, entries = unpack_training(step)
    since = min((i.time for i in change.history.items("WHERE number > ?", last)), default=None)
    now, later = list(change.entries.every()), []
    if since is not None and method == change.state.method:  # or their rows would mean nothing
        later = [entry for entry in now if entry.time >= since]
    wanted = {entry.digest: entry for entry in entries + later}
    entries = list(wanted.values())
    change.replace(method, entries, method.table_of(entries))
    change.state.unweighed, change.state.weighed = counters
    if later:
        change.reweigh()
    return len(entries) - len(later), sum(e.digest not in wanted for e in now), len(later)


def _restore_messages(change: Transaction, items: list[Item]) -> tuple[int, int, int]:
    """Give each message of the items its earlier entry, unless it was changed again since.

    Return how many were restored, forgotten and left alone.
    """
    steps, effects = (change.history.steps(kind, *items) for kind in (CHANGES, SIDE_EFFECTS))
    is_exact = steps.keys() == effects.keys()  # any other commit drops the side effects
    versions: dict[bytes, EntryVersion] = {}
    images: list[tuple[bytes, Entry | None]] = []  # the newest first
    for generation in sorted(steps, reverse=True):
        for digest, after, old in unpack_step(steps[generation]):
            versions.setdefault(digest, after)
            images.append((digest, old))
        if is_exact:
            images += [(d, old) for d, _, old in unpack_step(effects[generation], COUNTERS.size)]
    now = change.entries.find(list(dict(images)))
    earlier: dict[bytes, Entry | None] = dict(now)
    for digest, old in images:
        if old and old.row == SAME_ROW:
            later = earlier.get(digest)
            old.row = later.row if later else None
            if not old.row:
                old.weight = old.window_mask = 0
        earlier[digest] = old
    wanted = [d for d, after in versions.items() if is_exact or entry_version(now.get(d)) == after]
    back = [old for digest in wanted if (old := earlier[digest])]
    if wanted:
        change.remove([now[digest] for digest in wanted if digest in now])
        change.add(back)
        if is_exact:
            _revert(change, now, {d: earlier[d] for d in earlier.keys() - versions.keys()})
            counters = COUNTERS.unpack_from(effects[min(effects)])
            change.state.unweighed, change.state.weighed = counters
        else:
            _recover_rows(change, items)
            change.reweigh_if_due(len(wanted))
    forgotten = sum(digest in now and not earlier[digest] for digest in wanted)
    return len(back), forgotten, len(versions) - len(wanted)


def _revert(
    change: Transaction, now: dict[bytes, Entry], earlier: dict[bytes, Entry | None]
) -> None:
    """Take side effects back."""
    same = {d: old for d, old in earlier.items() if old and d in now and old.row == now[d].row}
    change.set_weights([now[digest] for digest in same], list(same.values()))
    others = earlier.keys() - same.keys()
    change.remove([now[digest] for digest in others if digest in now], requested=False)
    change.add([old for digest in others if (old := earlier[digest])], requested=False)


def _recover_rows(change: Transaction, items: list[Item]) -> None:
    """Give back the rows that the items' re-weighs dropped.

    Wrong labels make the other class look easy, so that a re-weigh drops its best rows.
    """
    steps = change.history.steps(LOST_ROWS, *items).values()
    lost = {digest: old for step in steps for digest, _, old in unpack_step(step) if old}
    found = change.entries.find(list(lost)).values()
    bare = [
        entry
        for entry in found
        if not entry.row and entry_version(entry) == entry_version(lost[entry.digest])
    ]
    change.remove(bare, requested=False)
    change.add([lost[entry.digest] for entry in bare], requested=False)
