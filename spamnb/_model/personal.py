"""The method of a user over a base: added counts, and the sender (docs/method.md)."""

from __future__ import annotations

from spamnb._counts.table import Table
from spamnb._model.row import FIRST_ANYWHERE, Claim, claims_of, field_ids
from spamnb._model.score import Scorer, logistic, natural_log
from spamnb._model.verdict import HAM, SPAM, Withheld
from spamnb._model.weighted import Weighted

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence

    from spamnb._model.entry import Entry
    from spamnb._model.method import Judged, Method, TableOf

    Counts = tuple[int, int]  # of ham and of spam


def can_layer(method: Method) -> bool:
    return isinstance(method, Weighted)


def _standing(own: Table, base: Table, claim: Claim, row: bytes, has_failed: bool) -> Counts | None:
    """The weight that a user's rows give to a sender or a list, under a message's proofs.

    None if they give it to the name, but only under other proofs.
    """
    if len(claim.name) <= 4:  # there is none, or the row is of release 0.2.0 and knows no proof
        return max(own.counts(claim.name), default=(0, 0))
    older, newer = own.counts(claim.name)
    no_standing = None if any(older + newer) else (0, 0)
    if not claim.proofs:
        return no_standing
    ham, spam = max(own.counts(claim.proofs), key=sum)
    if not ham:  # then labels count that reach here from other networks
        known, roaming = own.counts(claim.known + claim.roaming)
        if roaming[SPAM] and (spam or not claim.is_known_ham(base)):
            spam = max(spam, roaming[SPAM])
        spam = max(spam, known[SPAM])
        ham = 0 if spam or has_failed else roaming[HAM]
    if any(older):  # it counts if half as much weight came the way that this message did
        seen = own.counts(field_ids(row, "witnesses")) or [older]
        ham += older[HAM] * any(2 * each[HAM] >= older[HAM] for each in seen)
        spam += older[SPAM] * any(2 * each[SPAM] >= older[SPAM] for each in seen)
    return (ham, spam) if ham or spam else no_standing


class Layers(Table):
    """Stands for two tables where `Personal` is handed one."""

    def __new__(cls, own: Table, base: Table) -> Layers:
        return super().__new__(cls)

    def __init__(self, own: Table, base: Table) -> None:
        self.own, self.base = own, base


class Personal(Weighted):
    """To weigh, it needs the table of the base."""

    # The floors keep a few rows from turning a list or a sender round, so the sender's log-ratio
    # in the user's own counts is added outside them, by these factors.
    address_factor = 8.0
    list_factor = 10.0  # for the address again, if no List-Id counts
    margin_scale = 0.6  # of the whole score, with its floors
    spare_rows = 200  # without weight: a correction must not make the user's other mail unsure
    spare_bytes = 1_000_000

    def __init__(self, base: TableOf | None = None) -> None:
        self._base = base

    def scorer(self, table: Table) -> Scorer:
        assert isinstance(table, Layers)
        return Scorer(self, table.own, table.base)

    def sender(self, own: Table, base: Table, row: bytes) -> tuple[float, bool]:
        """What the sender's and the list's standing add to the score, and if one was withheld."""
        author, mailing_list = claims_of(row)
        of_address = _standing(own, base, author, row, author.has_failed)
        of_list = _standing(own, base, mailing_list, row, author.has_failed)
        term = self.address_factor * self._log_ratio(of_address)
        term += self.list_factor * self._log_ratio(of_list if any(of_list or ()) else of_address)
        return term, of_address is None or of_list is None

    def _log_ratio(self, counts: Counts | None) -> float:
        ham, spam = counts or (0, 0)
        return natural_log((self.steps + spam) / (self.steps + ham))

    def judge_layers(self, own: Table, base: Table, rows: Sequence[bytes]) -> list[Judged]:
        found: list[Judged] = []
        scored = Scorer(self, own, base).judge(rows)
        for (odds, score, caution), row in zip(scored, rows, strict=True):
            term, withheld = self.sender(own, base, row)
            judged = odds, score + term, caution
            found.append(Withheld(judged) if withheld else judged)
        return found

    def judge(self, table: Table, rows: Sequence[bytes]) -> list[Judged]:
        assert isinstance(table, Layers)
        return self.judge_layers(table.own, table.base, rows)

    def can_correct(self, table_of: TableOf, entry: Entry) -> bool:
        """The base may have changed since the rows were weighed."""
        assert self._base is not None
        row = self.unpack(entry.row or b"")
        ((_, score, _),) = self.judge_layers(table_of(row), self._base(row), [row])
        return bool(row) and (score > 0) != entry.label

    def weigh(self, entries: list[Entry]) -> Table:
        """Every label is believed, and no weight is raised until its message turns."""
        from spamnb._model.reach import reach_masks

        assert self._base is not None
        base = self._base(None)
        table = self.start_table(entries, base)
        scorer = Scorer(self, table, base)
        rows = [self.unpack(entry.row or b"") for entry in entries]
        base_scores = [score for _, score, _ in Scorer(self, base).judge(rows)]
        reaches = reach_masks(entries, rows, base, base_scores)
        masks = [entry.window_mask | mask for entry, mask in zip(entries, reaches, strict=True)]
        for number in range(1, self.passes + 1):
            for entry, row, mask in zip(entries, rows, masks, strict=True):
                self._step(scorer, entry, row, mask, number)
        self._drop_spare_rows(table, entries)
        return table

    def _step(self, scorer: Scorer, entry: Entry, row: bytes, mask: int, number: int) -> None:
        """Pass `number` of a row, from 1: its weight becomes the mean of its targets so far."""
        table = scorer.table
        if entry.weight:
            table.add(self.counted(entry), entry.label, -entry.weight)
        score = scorer.judge([row])[0][1] + self.sender(table, scorer.base or Table(), row)[0]
        error = logistic((1 - 2 * entry.label) * self.margin_scale * score)
        if error < self.least_error and not entry.weight:
            return
        worst = scorer.terms(row)["worst"]
        entry.window_mask = mask | (1 << worst if worst >= 0 else 0)
        ids, target = self.counted(entry), 0.0
        if ids and error >= self.least_error:
            target = self.steps * self.rate * error * (self.usual_tokens / (len(ids) // 4)) ** 0.5
        entry.weight += round((min(target, self.most_weight) - entry.weight) / number)
        if entry.weight:
            table.add(ids, entry.label, entry.weight)
        else:
            entry.window_mask = mask % FIRST_ANYWHERE

    def _drop_spare_rows(self, table: Table, entries: list[Entry]) -> None:
        spare = sorted((e for e in entries if not e.weight), key=lambda e: (-e.time, e.digest))
        room = self.spare_bytes
        for number, entry in enumerate(spare):
            room -= entry.size
            if number >= self.spare_rows or room < 0:
                self.drop_rows(table, spare[number:])
                return
