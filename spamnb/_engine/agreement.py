"""Have a site learn what enough of its users have reported alike (docs/site.md)."""

from __future__ import annotations

import time
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

from spamnb._engine import kept_senders
from spamnb._engine.learn import LabelledRow, learn
from spamnb._model.entry import new_entries
from spamnb._model.likeness import are_alike, sketch, sketch_ids
from spamnb._model.row import sender_and_list
from spamnb._model.verdict import HAM, LABELS, SPAM, Thresholds
from spamnb._store.database import Database
from spamnb._store.directory import decode_name
from spamnb._store.entries.backend import EntryTransaction
from spamnb._store.entries.schema import REPORTS
from spamnb._store.history import Origin

COMMAND = "reports"  # what the history calls such a change
MOST_PENDING, MOST_OF_A_USER = 2000, 50  # the newest are kept; each new report looks at them all
LIFETIME = 30 * 86_400  # seconds


class Report(NamedTuple):
    """One user's correction of one message, which waits for others to agree."""

    digest: bytes
    reporter: str  # the user's key
    time: float
    label: int
    ids: frozenset[int]  # of its sketch

    def is_like(self, other: Report) -> bool:
        """Whether both are about copies of one mailing."""
        return self.digest == other.digest or are_alike(self.ids, other.ids)


class Campaign(NamedTuple):
    """Alike reports that their users still stand by, one for each user."""

    label: int
    reports: list[Report]
    users: list[str]  # by name
    rows: list[bytes]  # packed
    obstacle: str | None  # why the site will not learn it, however many agree


def _report(digest: bytes, reporter: str, when: float, label: int, packed: bytes) -> Report:
    """A report, from the fields of its record."""
    return Report(digest, reporter, when, label, sketch_ids(packed))


def _reports(records: Iterable[Any]) -> list[Report]:
    """The stored reports that have not expired, the newest first."""
    oldest = time.time() - LIFETIME
    found = [_report(*each[:5]) for each in records if each.time > oldest]
    return sorted(found, key=lambda report: (-report.time, report.digest))


def _delete(site: EntryTransaction, reports: Iterable[Report]) -> None:
    """Take reports out of the site's table."""
    query = "DELETE FROM reports WHERE digest = ? AND reporter = ?"
    site.run_many(query, [report[:2] for report in reports])


class Agreement:
    """Gathers the reports of a site's users, and learns those that `needed` users agree on."""

    def __init__(self, site: Database, needed: int, cost: float, size_limit: int) -> None:
        self._site, self.needed, self._cost, self._size_limit = site, needed, cost, size_limit

    def hear(self, user: Database, corrections: list[LabelledRow], has_ham: bool) -> None:
        """Take in what a user has just learned: whose mail they keep, and their corrections."""
        key, method = user.directory.key, user.state().method
        senders = kept_senders.senders_of(user.kept() if has_ham else [], method)
        with self._site.entries() as entries:
            if not entries:
                return
            senders = set(kept_senders.unrecorded(entries, key, senders))
        now, records = time.time(), []
        for digest, label, packed in corrections[-MOST_OF_A_USER:]:
            row = method.unpack(packed)
            if row and (label == SPAM or self._verdict(row)[0] == "spam"):
                records.append((digest, key, now, label, sketch(row)))
        if not (senders or records):
            return
        with self._site.transaction(write=True) as change:
            kept_senders.record(change.entries, key, senders)
            new, pending = self._add(change.entries, records) if records else ([], [])
            change.commit_records()
        for report in new:
            alike = [each for each in pending if each.is_like(report)]
            if len({each.reporter for each in alike if each.label == report.label}) >= self.needed:
                campaign = self._campaign(report.label, alike)
                if len(campaign.users) >= self.needed and not campaign.obstacle:
                    self._learn(campaign, alike)
                    pending = [each for each in pending if each not in alike]

    def pending(self) -> list[Campaign]:
        """What has been reported and not learned, the newest first."""
        reports, found = _reports(self._site.records(REPORTS)), []
        while reports:
            alike = [each for each in reports if each.is_like(reports[0])]
            reports = [each for each in reports if not each.is_like(alike[0])]
            found += [self._campaign(label, alike) for label in (SPAM, HAM)]
        return [campaign for campaign in found if campaign.users]

    def _verdict(self, row: bytes) -> tuple[str, float]:
        """The label and the score that the site's training gives a row."""
        verdict = self._site.read(lambda at: Thresholds(at.state, self._cost).decide(at.judge(row)))
        return verdict.label, verdict.score

    def _add(
        self, site: EntryTransaction, records: list[tuple[bytes, str, float, int, bytes]]
    ) -> tuple[list[Report], list[Report]]:
        """Store one user's reports, within the limits. Return them, and all that are pending."""
        new = [_report(*record) for record in records]
        _delete(site, new)
        site.run("DELETE FROM reports WHERE time <= ?", [time.time() - LIFETIME])
        site.add_records(REPORTS, records)
        pending = _reports(site.records(REPORTS))
        own = [each for each in pending if each.reporter == new[0].reporter]
        surplus = set(own[MOST_OF_A_USER:])
        pending = [each for each in pending if each not in surplus] if surplus else pending
        _delete(site, [*surplus, *pending[MOST_PENDING:]])
        return new, pending[:MOST_PENDING]

    def _campaign(self, label: int, alike: Sequence[Report]) -> Campaign:
        """Check reports against their users' training, where an undo or a move back shows."""
        campaign, is_disputed = Campaign(label, [], [], [], None), False
        for report in alike:
            if any(report.reporter == each.reporter for each in campaign.reports):
                continue
            with self._site.store(report.reporter).reading() as entries:
                state = entries.revision() if entries else None
                entry = entries.find([report.digest]).get(report.digest) if entries else None
            if not (state and entry and entry.label == report.label):
                continue
            if report.label != label:
                is_disputed = True
            elif entry.row:
                campaign.reports.append(report)
                campaign.users.append(decode_name(state.user or b""))
                campaign.rows.append(entry.row)
        if is_disputed:
            return campaign._replace(obstacle="another user says the opposite")
        return campaign._replace(obstacle=self._keeps(campaign) if label == SPAM else None)

    def _keeps(self, campaign: Campaign) -> str | None:
        """Say so if the site or another user keeps mail of the campaign's senders or lists."""
        if len(campaign.users) >= self.needed:
            kept_senders.record_earlier(self._site)
        rows = list(map(self._site.state().method.unpack, campaign.rows))
        names, reporters = list(map(sender_and_list, rows)), {r.reporter for r in campaign.reports}
        with self._site.entries() as entries:
            wanted = {id for pair in names for id in pair} - {0}
            keepers = kept_senders.keepers(entries, wanted) if entries else {}
        kept = {id for id, known in keepers.items() if known.keys() - reporters}
        if any(sender in kept for sender, _ in names):
            return "the site or another user keeps this sender's mail"
        # Spam comes through good lists too. Its author is a stranger, and it is unlike their mail.
        for row, (_, list_id) in zip(rows, names, strict=True):
            if list_id in kept and self._verdict(row)[1] <= 0:
                return "the site or another user keeps this list's mail"
        return None

    def _learn(self, campaign: Campaign, alike: list[Report]) -> None:
        """Learn a campaign as one change, unless another host or process has just done so."""
        with self._site.transaction(write=True, size_limit=self._size_limit) as change:
            waiting = {record[:2] for record in change.entries.records(REPORTS)}
            if not all(report[:2] in waiting for report in campaign.reports):
                return
            rows = {r.digest: row for r, row in zip(campaign.reports, campaign.rows, strict=True)}
            labelled = [(digest, campaign.label, row) for digest, row in rows.items()]
            learn(change, new_entries(labelled, change.state.method, time.time()), rows)
            _delete(change.entries, alike)
            kept_senders.expire(change.entries)
            if change.has_changes:
                change.commit(Origin(f"{COMMAND} {LABELS[campaign.label]}", sorted(campaign.users)))
            else:
                change.commit_records()
