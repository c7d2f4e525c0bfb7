"""Judge and learn for both protocols, on the event loop or on a thread, and record the outcome."""

from __future__ import annotations

from collections.abc import Callable
from time import monotonic
from typing import TYPE_CHECKING, TypeVar

from spamnb._config.user_names import normal_name
from spamnb._engine.engine import Engine, RowCache
from spamnb._engine.headers import VerdictHeaders
from spamnb._engine.users import removal_time
from spamnb._errors import Unavailable, WouldWait
from spamnb._model.verdict import LABELS, Verdict
from spamnb._serve.connection import SMALL, Connection, Overloaded
from spamnb._serve.log import log_line, verdict_line
from spamnb._serve.log_writer import LogWriter
from spamnb._serve.metrics import Metrics
from spamnb._serve.queues import WorkQueue
from spamnb._serve.spool import Spool

if TYPE_CHECKING:
    from spamnb._serve.log import Facts

Result = TypeVar("Result")
_USERS_AT_ONCE = 4  # for each kind of work: each database takes open files and memory
_LEARNING_GRACE = 2.0  # seconds after a signal; a transaction that is cut off stores nothing
_RETRY = 0.02  # seconds between tries for the writers' lock


class Service:
    """A small message is judged at once. Other work waits in the queue of its kind for a thread.

    A queue admits one client for each user. So a snapshot is rebuilt once, and a slow database
    takes one thread.
    """

    def __init__(
        self, site: Engine, log: LogWriter, metrics: Metrics, spool: Spool, per_user: bool = False
    ) -> None:
        self._site, self.per_user, self._spool = site, per_user, spool
        self.log, self.metrics = log, metrics
        self._slow, self._learning = WorkQueue(_USERS_AT_ONCE), WorkQueue(_USERS_AT_ONCE)
        self._large = WorkQueue(1)  # reading one takes a few times its size in memory

    def engine(self, user: str | None) -> Engine:
        return self._site.for_user(user) if user and self.per_user else self._site

    def _queue_key(self, user: str | None) -> str | None:
        return normal_name(user) if user and self.per_user else None

    async def run(
        self, client: Connection, size: int, user: str | None, work: Callable[[], Result]
    ) -> Result:
        """Do work that judges a message of this size. It may be begun twice."""
        if size <= SMALL:
            try:
                return work()
            except WouldWait:
                pass
        return await self.run_on_thread(client, size, user, work)

    async def run_on_thread(
        self, client: Connection, size: int, user: str | None, work: Callable[[], Result]
    ) -> Result:
        queue = self._slow if size <= SMALL else self._large
        async with queue.turn(client, self._queue_key(user)):
            return await client.on_thread(work)

    def rate(
        self, message: bytes, user: str | None, needs_database: bool, rows: RowCache | None = None
    ) -> VerdictHeaders:
        return VerdictHeaders(self.engine(user), message, needs_database, rows)

    async def correct(
        self, client: Connection, message: bytes, label: int | None, user: str | None
    ) -> bool:
        """Learn the message, or with no label forget it. Return whether that changed anything."""
        began, client.grace, limits = monotonic(), _LEARNING_GRACE, client.limits
        while True:
            async with self._learning.turn(client, self._queue_key(user)):
                if client.has_gone():
                    raise Overloaded("nothing was learned, since the client has left")
                if outcome := await client.on_thread(lambda: self._try(message, label, user)):
                    break
            if monotonic() > min(began + limits.timeout, limits.workers.stopped):
                raise Overloaded("nothing was learned, since another writer has the database")
            await client.wait(0, monotonic() + _RETRY)
        self._log_correction(message, label, began, outcome, user, client.peer_account())
        self.metrics.time(
            "correction", "forget" if label is None else LABELS[label], monotonic() - began
        )
        return outcome not in ("known", "unknown")

    def _try(self, message: bytes, label: int | None, user: str | None) -> str | None:
        """The outcome, or None if another writer is at work: the store's own wait has no end."""
        if self.engine(user).is_locked():
            return None
        owner = self._queue_key(user)
        self._spool.discard(message, owner)
        try:
            return self._learn(message, label, user)
        except Unavailable as error:
            self._spool.add(message, label, owner)
            self.log.complain(f"corrections wait in {self._spool.path}: {error}")
            return "spooled"

    def _learn(self, message: bytes, label: int | None, user: str | None) -> str:
        if label is not None:
            return self.engine(user).learn(message, label)
        return "forgotten" if self.engine(user).forget(message) else "unknown"

    def drain_spool(self) -> None:
        """Learn the corrections that wait in the spool."""

        def learn(message: bytes, label: int | None, user: str | None) -> None:
            began, outcome = monotonic(), self._learn(message, label, user)
            self._log_correction(message, label, began, outcome, user, "spool")

        self._spool.drain(learn, lambda user: removal_time(self._site, user))

    def _log_correction(
        self,
        message: bytes,
        label: int | None,
        began: float,
        outcome: str,
        user: str | None,
        peer: str | None,
    ) -> None:
        event, name = ("forget", None) if label is None else ("learn", LABELS[label])
        facts = {"peer": peer, "user": user, "label": name, "outcome": outcome}
        self.log.add(log_line(event, message, monotonic() - began, facts))

    def judged(self, verdict: Verdict, message: bytes, began: float, facts: Facts) -> None:
        """Log and count a verdict."""
        seconds = monotonic() - began
        self.log.add(verdict_line(verdict, message, seconds, facts))
        self.metrics.time("verdict", verdict.label, seconds)
        if facts.get("action") == "reject":
            self.metrics.count("rejections")

    def failed(self, cause: str, line: str | None = None) -> None:
        """Log and count a failure. `line` says which message it was."""
        self.log.complain(cause)
        if line:
            self.log.add(line)
        self.metrics.count("failures")
