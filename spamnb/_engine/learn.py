"""Weigh messages and add them to a training, or move them to another label, in a transaction."""

from __future__ import annotations

from collections.abc import Container

from spamnb._model.entry import Entry, interleave
from spamnb._store.transaction import Transaction

LabelledRow = tuple[bytes, int, bytes]  # a digest, a label and a packed row
_CORRECTION_ROUNDS = 3


def outcome_of(entry: Entry, old: Entry | None) -> str:
    """Whether a message is "new", "moved", "refreshed" or "known", given its `old` entry."""
    if old is None:
        return "new"
    if old.label != entry.label:
        return "moved"
    return "refreshed" if old.tokenizer < entry.tokenizer else "known"


def learn(change: Transaction, entries: list[Entry], explicit: Container[bytes]) -> list[str]:
    """Add the entries that are not known yet, and return the outcome of each.

    An `explicit` one on the wrong side gets the weight that it lacks, even if it is known.
    """
    outcomes, wanted, olds = ["new"] * len(entries), entries, {}
    if any(change.state.messages):
        olds = change.entries.find([entry.digest for entry in entries])
        outcomes = [outcome_of(entry, olds.get(entry.digest)) for entry in entries]
        for entry, outcome in zip(entries, outcomes, strict=True):
            if outcome == "refreshed":  # it is read anew, but was learned when it was
                entry.time = olds[entry.digest].time
        wanted = [
            entry
            for entry, outcome in zip(entries, outcomes, strict=True)
            if outcome != "known"
            or (entry.digest in explicit and change.method.can_correct(change.table, entry))
        ]
    corrections = [entry for entry in entries if entry.digest in explicit] if explicit else []
    if wanted:
        rows = [entry.row for entry in corrections]  # a re-weigh may drop them
        if olds:
            change.remove([olds[entry.digest] for entry in wanted if entry.digest in olds])
        if change.is_bulk(len(wanted)):
            change.reweigh(wanted)
        else:
            change.reweigh_if_due()  # first, so that it cannot undo these corrections
            for entry in interleave(wanted):
                _add(change, entry)
        if len(entries) > 1 and not change.weigher:
            _correct_again(change, corrections, rows)
    return outcomes


def _correct_again(change: Transaction, entries: list[Entry], rows: list[bytes | None]) -> None:
    """Put those corrections back on their own side that the rest of the change has turned."""
    for _ in range(_CORRECTION_ROUNDS):
        is_settled = True
        for entry, row in zip(entries, rows, strict=True):
            again = Entry(entry.digest, entry.label, 0, entry.time, entry.tokenizer, row)
            if change.method.can_correct(change.table, again):
                change.remove(list(change.entries.find([entry.digest]).values()))
                _add(change, again)
                is_settled = False
        if is_settled:
            return


def _add(change: Transaction, entry: Entry) -> None:
    """Weigh one entry against the table as it stands, and store it."""
    state = change.state
    if state.method.learn(change.table, entry):  # by its share of its class, which may be small
        state.unweighed += state.weighed // (state.messages[entry.label] + 1)
    change.add([entry])
