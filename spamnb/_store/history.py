"""The history: an item for each change to the training, and what it takes to undo it.

An item has a step for each of its commits, with the earlier entry of each message that it changed.
The newest also has steps with the side effects: the weights that a re-weigh changed. A bulk
change keeps one of them for good: the rows that had weight until its re-weigh dropped them.
An item that replaced the whole training has a step with all of the earlier one, and an import
another with its edits of the settings.
"""

from __future__ import annotations

import time
from collections.abc import Iterable
from struct import Struct

from spamnb._model.entry import Entry
from spamnb._model.method import Method
from spamnb._model.registry import METHODS
from spamnb._store.directory import decode_name, encode_name
from spamnb._store.entries.backend import CORRECTIONS, EntryTransaction
from spamnb._store.entries.checksums import StoredState
from spamnb._store.entries.records import GONE, pack_step, unpack_step
from spamnb._store.entries.schema import HISTORY, STEPS

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

# Items push out only those of their own tier: for each, its fewest messages and its most items.
TIERS = ((0, 1000), (2, 200), (32, 100))
SHARE = 5  # the history takes at most this part of the size limit
COUNTS = "new", "moved", "refreshed", "forgotten"
CHANGES, SIDE_EFFECTS, LOST_ROWS, REPLACED, SETTING_EDITS = range(5)  # the kinds of step
MOST_REPLACED = 3  # whole trainings that are kept
COUNTERS = Struct("<qq")  # what a step of side effects begins with: unweighed and weighed
SAME_ROW = b""  # in an earlier entry whose row is still in the store
_MOST_SOURCES, _MOST_CHARACTERS = 8, 300
_ITEM_BYTES = 100  # of an item and its step, beside their contents

EntryVersion = tuple[int, float]  # what tells one learning of a message from another


def entry_version(entry: Entry | None) -> EntryVersion:
    """The label and time of an entry, or `GONE` for none."""
    return (entry.label, entry.time) if entry else GONE


class Origin:
    """What asks for a change. All commits with one `Origin` make one item of the history."""

    def __init__(self, command: str, sources: Iterable[str] = (), now: float | None = None) -> None:
        self.command, self.sources, self.time = command, list(sources), now or time.time()
        self.number: int | None = None  # of its item, once something was committed
        self.undoable = False  # whether that item can be undone

    @property
    def is_correction(self) -> bool:
        """Whether it is `learn`, by whichever front end."""
        return encode_name(self.command).startswith(CORRECTIONS)

    def item(self, number: int) -> Item:
        """A new item, with as much of the sources as is kept."""
        sources = [text[-_MOST_CHARACTERS:] for text in self.sources[:_MOST_SOURCES]]
        if len(self.sources) > _MOST_SOURCES:
            sources.append(f"and {len(self.sources) - _MOST_SOURCES:,} more")
        return Item(number, self.time, self.command[-_MOST_CHARACTERS:], sources)


class Item:
    """One change to the training, as `spamnb history` lists it."""

    def __init__(self, number: int, time: float, command: str, sources: list[str]) -> None:
        self.number, self.time, self.command, self.sources = number, time, command, sources
        self.counts = [0] * len(COUNTS)  # of messages
        self.tier, self.undoable = 0, True
        self.size = self.bare_size()  # toward the history's share

    @classmethod
    def read(cls, record: Any) -> Item:
        """The item in a record of the table `history`."""
        command, *sources = map(decode_name, record.origin.split(b"\xff"))
        item = cls(record.number, record.time, command, sources)
        item.counts = [record.added, record.moved, record.refreshed, record.forgotten]
        item.tier, item.undoable, item.size = record.tier, bool(record.undoable), record.size
        return item

    def record(self) -> tuple[Any, ...]:
        """Its record, without the checksum."""
        head = self.number, self.time, self.tier, self.size, int(self.undoable)
        return *head, *self.counts, self._origin()

    def bare_size(self) -> int:
        """Its bytes without its steps."""
        return _ITEM_BYTES + len(self._origin())

    def _origin(self) -> bytes:
        """The command and the sources, as they are stored."""
        return b"\xff".join(map(encode_name, [self.command, *self.sources]))


def pack_training(state: StoredState, entries: Iterable[Entry]) -> bytes:
    """The step that holds a whole training."""
    head = bytes([state.method.number]) + COUNTERS.pack(state.unweighed, state.weighed)
    return head + pack_step((entry.digest, None, entry) for entry in entries)


def unpack_training(data: bytes) -> tuple[Method, tuple[int, ...], list[Entry]]:
    """The method, the counters and the entries of a step that holds a whole training."""
    entries = [entry for _, _, entry in unpack_step(data, 1 + COUNTERS.size) if entry]
    return METHODS[data[0]], COUNTERS.unpack_from(data, 1), entries


class History:
    """Reads and writes the history, inside one transaction."""

    def __init__(self, entries: EntryTransaction) -> None:
        self._entries, self._run = entries, entries.run

    def items(self, where: str = "", *values: object) -> list[Item]:
        """The items that meet an SQL condition, the oldest first."""
        found = self._entries.records(HISTORY, f"{where} ORDER BY number", *values)
        return list(map(Item.read, found))

    def steps(self, kind: int, *items: Item) -> dict[int, bytes]:
        """The items' steps of one kind, by the generation that each began with."""
        where = "WHERE kind = ? AND number = ?"
        found = (self._entries.records(STEPS, where, kind, item.number) for item in items)
        return {step.generation: step.data for steps in found for step in steps}

    def versions(self, item: Item) -> dict[bytes, EntryVersion]:
        """What an item made of each of its messages, if that is still on record."""
        steps = sorted(self.steps(CHANGES, item).items())
        return {digest: after for _, step in steps for digest, after, _ in unpack_step(step)}

    def replacements(self) -> list[int]:
        """The numbers of the items that keep a training which they replaced, the oldest first."""
        query = f"SELECT number FROM steps WHERE kind = {REPLACED} ORDER BY number"
        return [number for (number,) in self._run(query)]

    def verify(self) -> None:
        """Raise if an item or a step fails its checksum."""
        for kind in range(SETTING_EDITS + 1) if self.items() else ():
            self._entries.records(STEPS, "WHERE kind = ?", kind)

    def size(self) -> int:
        """The bytes that count toward the history's share."""
        return int(self._run("SELECT coalesce(sum(size), 0) FROM history").fetchone()[0])

    def replaced_size(self) -> int:
        """The bytes of the replaced trainings, which may use whatever room the limit leaves."""
        query = f"SELECT coalesce(sum(length(data)), 0) FROM steps WHERE kind = {REPLACED}"
        return int(self._run(query).fetchone()[0])

    def record(
        self, origin: Origin, counts: list[int], generation: int, steps: dict[int, bytes]
    ) -> Item:
        """Add a commit to the origin's item. Without `steps`, by kind, that cannot be undone."""
        found = self.items("WHERE number = ?", origin.number) if origin.number else []
        if found and found[0].time == origin.time:
            (item,) = found
        else:
            last = self._run("SELECT coalesce(max(number), 0) FROM history").fetchone()[0]
            item = origin.item(last + 1)
        others = f"DELETE FROM steps WHERE kind = {SIDE_EFFECTS} AND number <> ?"
        self._run(others, [item.number])
        item.counts = [a + b for a, b in zip(item.counts, counts, strict=True)]
        if steps and item.undoable:
            item.size += sum(len(steps.get(kind, b"")) for kind in (CHANGES, LOST_ROWS))
            item.tier = sum(sum(item.counts) >= fewest for fewest, _ in TIERS) - 1
            records = [(kind, item.number, generation, data) for kind, data in steps.items()]
            self._entries.add_records(STEPS, records)
            self._store(item)
        else:
            item.tier, item.undoable = len(TIERS) - 1, True
            self.strip([item])
        return item

    def rename(self, item: Item, sources: list[str]) -> None:
        """Give an item other sources."""
        item.sources = sources
        self._store(item)

    def _store(self, item: Item) -> None:
        """Write an item's record."""
        self._run("DELETE FROM history WHERE number = ?", [item.number])
        self._entries.add_records(HISTORY, [item.record()])

    def drop_side_effects(self) -> None:
        """Free the room of the last item's side effects. Undoing it then takes a re-weigh."""
        self._run(f"DELETE FROM steps WHERE kind = {SIDE_EFFECTS}")

    def _drop_steps(self, number: int) -> None:
        """Delete an item's steps. The kinds are named so that the key's index is used."""
        self._run("DELETE FROM steps WHERE kind IN (0, 1, 2, 3, 4) AND number = ?", [number])

    def strip(self, items: Iterable[Item]) -> None:
        """Keep the items listed, but not what it takes to undo them."""
        for item in items:
            if item.undoable:
                item.undoable, item.size = False, item.bare_size()
                self._drop_steps(item.number)
                self._store(item)

    def trim(self, size_limit: int, current: Item | None = None) -> None:
        """Drop the oldest items of each tier that has too many, or too much of the room."""
        room = size_limit // SHARE
        totals = self._run("SELECT tier, count(*), sum(size) FROM history GROUP BY tier").fetchall()
        total = sum(int(size) for _, _, size in totals)
        if current and current.size > room:  # nothing else need go for what cannot stay
            self.strip([current])
            return self.trim(size_limit)
        spared = -1 if current is None else current.number
        for tier, count, size in sorted(totals):
            surplus, size = count - TIERS[min(max(tier, 0), len(TIERS) - 1)][1], int(size)
            while surplus > 0 or (total > room and size > room // len(TIERS)):
                query = """SELECT number, size FROM history WHERE tier = ? AND number <> ?
                    AND number < (SELECT max(number) FROM history) ORDER BY number LIMIT 1"""
                oldest = self._run(query, (tier, spared)).fetchone()
                if oldest is None:
                    break
                self._drop_steps(oldest[0])
                self._run("DELETE FROM history WHERE number = ?", oldest[:1])
                surplus, size, total = surplus - 1, size - oldest[1], total - oldest[1]
