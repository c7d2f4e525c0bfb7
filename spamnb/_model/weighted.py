"""The default method: each field is scored apart, and the text by its worst window."""

from __future__ import annotations

from spamnb._counts.table import Table
from spamnb._errors import Damaged
from spamnb._model.method import Method
from spamnb._model.row import (
    NEWEST_REVISION,
    WITHOUT_LIST,
    counted_ids,
    field_ids,
    pack_fields,
    revision_of,
    unpack_fields,
)
from spamnb._model.score import Scorer, natural_log

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence
    from typing import ClassVar

    from spamnb._model.entry import Entry
    from spamnb._model.method import Judged, TableOf


class Weighted(Method):
    """Token scheme 2 of the weighted method. docs/method.md explains it."""

    name, scheme, revision, reading = "weighted", 2, NEWEST_REVISION, 2
    number = 2

    # A field of n tokens has z = its log-odds / (scale * sqrt(n)), but no less than its floor, so
    # that padding vouches little.
    fields: ClassVar[dict[str, tuple[float, float]]] = {  # the scale and the floor
        "subject": (0.7, -2.9),
        "subject-grams": (0.8, -2.0),
        "structure": (2.8, -1.3),  # a page's tags come together, and say one thing
        "header": (0.7, -0.9),
        "relations": (0.9, -1.0),
        "words": (0.85, -0.85),  # of a window
        "grams": (1.6, -1.3),
    }
    sharpness = 1.2  # of the soft maximum over the windows
    unseen_discount = 1.0  # what a window that is not displayed must exceed the others by
    offset = -1.5  # makes logistic(score) a calibrated probability

    steps = 16  # weights and counts are whole numbers of this fraction of a row
    passes = 2
    margin_scale = 0.19  # a row's margin is this share of its fields' z, without floors
    least_error = 0.08  # a row with less gets no weight
    safe_margin = 3.0  # a row without weight that had this margin sits out the later passes
    rate = 2.5  # the weight of a row of `usual_tokens` whose error is 1
    usual_tokens = 1000.0
    surprise = 2.0  # a margin this far below zero is more often a wrong label than news
    surprise_error = 0.07  # which is all that such a row is given
    settled_rows = 30  # of each class; with fewer, nothing is a surprise
    most_weight = 4096  # in steps; up to it, a weight grows until its message is on its own side

    # With few spams all mail scores too low. The lift that is added to the score is
    # lift_rate * ln(min(enough_spams, spams_per_ham * hams) / spams), from 0 to most_lift.
    # A message gets all of it only if there are familiar_hams[0] hams like it.
    lift_rate = 1.75
    enough_spams = 400.0
    spams_per_ham = 0.25
    most_lift = 3.5
    # Good mail of a kind that is little known looks like spam. With k hams like a message, the
    # caution that is added to its cut-off is caution_rate * ln((enough + 1) / (k + 1)), if that is
    # positive. Enough is familiar_hams, or familiar_share of all the hams if that is less.
    familiar_hams = (50, 1000)  # for other mail, and for bulk mail
    caution_rate = (0.5, 1.6)
    familiar_share = 0.5
    # Release 0.2.0 counted no kinds. Until its training is re-weighed, these keep its verdicts.
    uncounted_offset = -1.25
    uncounted_caution = 1.3  # of bulk mail

    # The less ham is known beside the spam, the more does any good mail look like spam. The
    # cut-off is multiplied by even_factor + ratio_factor * ln(spams / hams), if that is above 1.
    even_factor = 1.48
    ratio_factor = 0.6

    unpack = staticmethod(unpack_fields)
    revision_of = staticmethod(revision_of)

    def pack(self, rows: Sequence[bytes]) -> list[bytes]:
        try:
            return [pack_fields(row) for row in rows]
        except Damaged:
            raise ValueError("this is no row of token scheme 2") from None

    def counted(self, entry: Entry) -> bytes:
        row = self.unpack(entry.row or b"")
        ids = counted_ids(row, entry.window_mask)
        if entry.window_mask & WITHOUT_LIST and (unwanted := field_ids(row, "list")[-4:]):
            place = ids.find(unwanted)
            while place > 0 and place % 4:
                place = ids.find(unwanted, place + 1)
            return ids if place < 0 else ids[:place] + ids[place + 4 :]
        return ids

    def counters(self, entries: list[Entry]) -> list[bytes]:
        from spamnb._model.revisions import counters_of

        return counters_of(entries)

    def count_rows(self, table: Table, entries: list[Entry], sign: int) -> None:
        from spamnb._model.revisions import count_rows

        count_rows(table, entries, sign)

    def scorer(self, table: Table) -> Scorer:
        """Make the scorer through which all scoring, weighing and explaining goes."""
        return Scorer(self, table)

    def judge(self, table: Table, rows: Sequence[bytes]) -> list[Judged]:
        return self.scorer(table).judge(rows)

    def cut_off(self, cost: float) -> float:
        return natural_log(cost)

    def raised_cut_off(self, cost: float, messages: Sequence[int]) -> float:
        ham, spam = messages
        factor: float = self.even_factor + self.ratio_factor * natural_log(spam / ham)
        return max(factor, 1) * self.cut_off(cost)

    def start_table(self, entries: list[Entry], base: Table | None = None) -> Table:
        """Take the weight off each entry, choose its fields, and return a table of the counters."""
        from spamnb._model.revisions import share_fields

        share_fields(entries, base)
        table = Table(min(100 * len(entries), 170_000))
        for entry in entries:
            entry.weight = 0
        self.count_rows(table, entries, 1)
        return table

    def weigh(self, entries: list[Entry]) -> Table:
        from spamnb._model.weigh import Weigher

        table = self.start_table(entries)
        Weigher(self, self.scorer(table)).weigh(entries)
        return table

    def needs_reweigh(self, table_of: TableOf) -> bool:
        from spamnb._model.revisions import lacks_counters, revision_counters

        return lacks_counters(table_of(revision_counters()))

    def learn(self, table_of: TableOf, entry: Entry) -> bool:
        from spamnb._model.revisions import mask_of_one_more, revision_counters
        from spamnb._model.weigh import Weigher

        row = self.unpack(entry.row or b"")
        table = table_of(row + revision_counters())
        mask, weigher = mask_of_one_more(table, entry), Weigher(self, self.scorer(table))
        entry.weight, entry.window_mask = weigher.learn(row, entry.label, mask)
        return entry.weight > 0

    def can_correct(self, table_of: TableOf, entry: Entry) -> bool:
        row = self.unpack(entry.row or b"")
        return bool(row) and (self.judge(table_of(row), [row])[0][1] > 0) != entry.label


DEFAULT: Method = Weighted()
