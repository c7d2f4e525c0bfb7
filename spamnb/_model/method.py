"""The interface of a method: which rows the kernel gets, and how its log-odds are read."""

from __future__ import annotations

from spamnb._counts.table import Table

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterable, Sequence

    from spamnb._model.entry import Entry

    # Gives a copy of the table: the whole of it, or what bears on one row.
    TableOf = Callable[[bytes | None], Table]
    Judged = tuple[float, float, float]  # the log-odds, the score and the caution


class Method:
    """What the store and the engine ask of a method. A database keeps its method and scheme."""

    name: str
    scheme: int  # how tokens become ids, and rows are stored
    number: int  # by which a snapshot names the two
    revision: int  # of today's tokenizer; a message that an older one read is read again
    reading: int  # what the tokenizer is asked for
    balanced = False  # whether the kernel scales both classes to one total

    def pack(self, rows: Sequence[bytes]) -> list[bytes]:
        """Turn the tokenizer's rows into those that are stored."""
        raise NotImplementedError

    def unpack(self, packed: bytes) -> bytes:
        raise NotImplementedError

    def revision_of(self, packed: bytes) -> int:
        """The revision of the tokenizer that made a stored row."""
        return self.revision

    def counted(self, entry: Entry) -> bytes:
        """The ids that an entry adds to the matrix, each by its weight."""
        raise NotImplementedError

    def counters(self, entries: list[Entry]) -> list[bytes]:
        """For each entry that has its row, weighted or not, the ids under which it is counted."""
        return [b""] * len(entries)

    def changes(self, entry: Entry, sign: int = 1) -> list[tuple[bytes, int, int]]:
        """The arguments of `Table.add` that put an entry in, or with a `sign` of -1 take it out."""
        changes = [(ids, entry.label, sign)] if (ids := self.counters([entry])[0]) else []
        if entry.weight and entry.row:
            changes.append((self.counted(entry), entry.label, sign * entry.weight))
        return changes

    def table_of(self, entries: Iterable[Entry]) -> Table:
        """Add up entries that have been weighed."""
        table = Table()
        for entry in entries:
            for change in self.changes(entry):
                table.add(*change)
        return table

    def count_rows(self, table: Table, entries: list[Entry], sign: int) -> None:
        """Add entries to their `counters`, if there are any. A `sign` of -1 takes them off."""

    def drop_rows(self, table: Table, entries: list[Entry]) -> None:
        """Make entries without weight merely known."""
        self.count_rows(table, entries, -1)
        for entry in entries:
            entry.row, entry.window_mask = None, 0

    def judge(self, table: Table, rows: Sequence[bytes]) -> list[Judged]:
        """Score each row."""
        raise NotImplementedError

    def cut_off(self, cost: float) -> float:
        """The score that spam must pass, once enough is known."""
        raise NotImplementedError

    def raised_cut_off(self, cost: float, messages: Sequence[int]) -> float:
        """The score that spam must pass, given the `messages` known. A row's caution is added."""
        raise NotImplementedError

    def weigh(self, entries: list[Entry]) -> Table:
        """Set the weight of each entry, from nothing and in this order."""
        raise NotImplementedError

    def needs_reweigh(self, table_of: TableOf) -> bool:
        """Whether an earlier release weighed the rows, in a way that today's cannot add to."""
        return False

    def learn(self, table_of: TableOf, entry: Entry) -> bool:
        """Set the weight of one more entry. Return whether it shifts the balance of the classes."""
        raise NotImplementedError

    def can_correct(self, table_of: TableOf, entry: Entry) -> bool:
        """Whether a known message is on the wrong side, and learning it again would mend that."""
        raise NotImplementedError
