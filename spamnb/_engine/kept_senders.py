"""Record whose good mail a site and each of its users have learned, for `agreement.py` to ask."""

from __future__ import annotations

import time
from collections.abc import Collection, Iterable

from spamnb._model.entry import Entry
from spamnb._model.method import Method
from spamnb._model.row import sender_and_list
from spamnb._model.verdict import HAM
from spamnb._store.database import Database
from spamnb._store.entries.backend import EntryTransaction
from spamnb._store.entries.schema import KEPT_SENDERS

SITE = ""  # as a keeper, beside the users' keys
_MOST_KEEPERS = 12  # of one sender; more than are likely to agree on reporting it
_RENEWED, _EXPIRED = 30 * 86_400, 365 * 86_400  # the ages of a user's record, in seconds
_FIRST_USERS = 100  # whose earlier training is read at once; the others' with their next ham
_HAS_EARLIER = 0  # in place of a sender: the earlier training was read


def senders_of(entries: Iterable[Entry], method: Method) -> set[int]:
    """The senders and the lists of the good mail among these entries."""
    rows = (method.unpack(entry.row) for entry in entries if entry.label == HAM and entry.row)
    return {id for row in rows for id in sender_and_list(row)} - {0}


def keepers(site: EntryTransaction, senders: Collection[int]) -> dict[int, dict[str, float]]:
    """Who keeps each sender's mail, and when that was last seen."""
    found: dict[int, dict[str, float]] = {sender: {} for sender in senders}
    wanted = list(found)
    for start in range(0, len(wanted), 500):
        some = wanted[start : start + 500]
        for each in site.records(
            KEPT_SENDERS, f"WHERE sender IN ({','.join('?' * len(some))})", *some
        ):
            found[each.sender][each.keeper] = each.time
    return found


def unrecorded(site: EntryTransaction, keeper: str, senders: Collection[int]) -> list[int]:
    """Those of the senders for which `record` would write anything."""
    due = time.time() - _RENEWED
    return [
        sender
        for sender, known in keepers(site, senders).items()
        if known.get(keeper, 0) < due
        and (keeper in (SITE, *known) or sum(t >= due for t in known.values()) < _MOST_KEEPERS)
    ]


def record(site: EntryTransaction, keeper: str, senders: Collection[int]) -> None:
    """Note that the site or a user keeps these senders' mail."""
    if new := [(sender, keeper) for sender in sorted(unrecorded(site, keeper, senders))]:
        site.run_many("DELETE FROM kept_senders WHERE sender = ? AND keeper = ?", new)
        now = time.time()
        site.add_records(KEPT_SENDERS, [(*each, now) for each in new])


def record_earlier(site: Database) -> None:
    """Once, read the senders of what was learned before this record began, or was imported."""
    if site.records(KEPT_SENDERS, "WHERE sender = ?", _HAS_EARLIER):
        return
    method, found = site.state().method, {}
    for key in SITE, *site.directory.user_keys()[:_FIRST_USERS]:
        with site.store(key).reading() as entries:
            found[key] = senders_of(entries.kept(), method) if entries else set()
    found[SITE].add(_HAS_EARLIER)
    with site.transaction(write=True) as change:
        for key, senders in found.items():
            record(change.entries, key, senders)
        change.commit_records()


def expire(site: EntryTransaction) -> None:
    """Drop the records of senders whose mail a user has not had for a year."""
    query = "DELETE FROM kept_senders WHERE keeper <> ? AND time < ?"
    site.run(query, (SITE, time.time() - _EXPIRED))
