"""The textbook method, and the frozen scheme 1 of the weighted method."""

from __future__ import annotations

from spamnb._core import log_odds
from spamnb._model.method import Method
from spamnb._model.score import natural_log

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence

    from spamnb._counts.table import Table
    from spamnb._model.entry import Entry
    from spamnb._model.method import Judged, TableOf


class Textbook(Method):
    """The plain formula on the counts of body words."""

    name, scheme, revision, reading = "textbook", 1, 1, 1
    number = 1

    def pack(self, rows: Sequence[bytes]) -> list[bytes]:
        from spamnb._model.plain.rows import pack_rows

        return pack_rows(rows)

    def unpack(self, packed: bytes) -> bytes:
        from spamnb._model.plain.rows import unpack_row

        return unpack_row(packed)

    def counted(self, entry: Entry) -> bytes:
        return self.unpack(entry.row) if entry.row else b""

    def judge(self, table: Table, rows: Sequence[bytes]) -> list[Judged]:
        pairs = zip(log_odds(table, rows, self.balanced), rows, strict=True)
        return [
            (odds, self._score(odds, len(row) // 4), 0.0) if row else (0.0, 0.0, 0.0)
            for odds, row in pairs
        ]

    def _score(self, odds: float, tokens: int) -> float:
        return odds

    def cut_off(self, cost: float) -> float:
        return 0.0

    def raised_cut_off(self, cost: float, messages: Sequence[int]) -> float:
        return 0.0

    def weigh(self, entries: list[Entry]) -> Table:
        for entry in entries:
            entry.weight = 1
        return self.table_of(entries)

    def learn(self, table_of: TableOf, entry: Entry) -> bool:
        entry.weight = 1
        return False

    def can_correct(self, table_of: TableOf, entry: Entry) -> bool:
        return False


class Scheme1(Textbook):
    """Each distinct token once, in a row weighted by how wrong the filter was. It never changes."""

    name, reading, balanced = "weighted", 0, True
    number = 0

    score_scale = 2.0  # makes logistic(score) a calibrated probability
    margin_scale = 3.0  # learning is less easily satisfied than that
    least_error = 0.05  # a row with less gets no weight
    rate = 14.0  # the weight of a row of `usual_tokens` whose error is 1
    usual_tokens = 500.0
    surprise = 1.5  # a margin this far below zero is more often a wrong label than news
    settled_rows = 30  # of each class; with fewer, nothing is a surprise
    most_weight = 4096
    # While little ham is known beside the spam, good mail of a new kind looks like spam. The
    # cut-off is then multiplied by least_factor + early_factor * (share of spam)^2 / sqrt(hams).
    least_factor = 0.9
    early_factor = 11.0

    def _score(self, odds: float, tokens: int) -> float:
        return float(odds / (self.score_scale * tokens**0.5))

    def cut_off(self, cost: float) -> float:
        return natural_log(cost)

    def raised_cut_off(self, cost: float, messages: Sequence[int]) -> float:
        ham, spam = messages
        early: float = self.early_factor * (spam / (ham + spam)) ** 2 / ham**0.5
        return max(self.least_factor + early, 1) * self.cut_off(cost)

    def weigh(self, entries: list[Entry]) -> Table:
        from spamnb._model.plain.weights import replay

        rows, labels = [e.row or b"" for e in entries], [e.label for e in entries]
        table, found = replay(self, rows, labels)
        for entry, weight in zip(entries, found, strict=True):
            entry.weight = weight
        return table

    def learn(self, table_of: TableOf, entry: Entry) -> bool:
        from spamnb._model.plain.weights import learn_row

        row = self.counted(entry)
        entry.weight = learn_row(self, table_of(row), row, entry.label)
        return entry.weight > 0

    def can_correct(self, table_of: TableOf, entry: Entry) -> bool:
        row = self.counted(entry)
        return bool(row) and (self.judge(table_of(row), [row])[0][0] > 0) != entry.label
