"""The engine: one database with its settings. Every front end works through it."""

from __future__ import annotations

import os
from _thread import allocate_lock

from spamnb._config.settings import Settings
from spamnb._errors import LockTimeout, SettingsError, SpamnbError, StoreError
from spamnb._message.raw import MAX_BYTES, as_bytes
from spamnb._message.sender import read_sender
from spamnb._model.verdict import (
    Thresholds,
    Verdict,
    Withheld,
    too_little_training,
    withhold,
)
from spamnb._model.weighted import DEFAULT
from spamnb._store.database import Database
from spamnb._store.snapshot.cache import require_waiting
from spamnb._store.snapshot.file import COLD_READS, Snapshot
from spamnb._tokens.tokenizer import read_rows

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterable, Iterator
    from contextlib import AbstractContextManager
    from typing import Protocol, TypeVar

    from spamnb._counts.table import Table
    from spamnb._engine.agreement import Agreement
    from spamnb._engine.training_run import Origin, TrainingRun
    from spamnb._message.raw import Mail
    from spamnb._model.method import Judged, Method
    from spamnb._model.state import State
    from spamnb._store.directory import DatabaseDir
    from spamnb._store.history import Item

    Result = TypeVar("Result")

    class BatchClassifier(Protocol):
        def __call__(self, messages: list[bytes], is_utf8: bool = False) -> list[Verdict]: ...


RowCache = dict[tuple[int, bytes], tuple[list[bytes], bytearray]]
OPEN_USERS = 16  # each may hold a file open, and its table in memory


class Engine:
    """Classifies and learns with one database and its settings.

    Safe to share between threads. `Filter` explains the arguments.
    """

    def __init__(
        self,
        path: str | os.PathLike[str] | None = None,
        *,
        method: str | None = None,
        cost: float | None = None,
        allow: Iterable[str] = (),
        block: Iterable[str] = (),
        durable: bool = True,
    ) -> None:
        if method is not None:
            from spamnb._model.registry import NAMES

            if method not in NAMES:
                raise ValueError(f'the method is {method!r}: it must be "weighted" or "textbook"')
        self._method = method
        self._open(Database(path, durable), None)
        self._settings = Settings(self._database.directory, cost, allow, block)

    def _open(self, database: Database, site: Engine | None) -> None:
        """Set the engine up on a database: a user's, if there is a `site`."""
        self._database, self._site = database, site
        self.path, self.user = database.directory.path, database.user
        self._users: dict[str, Engine] = {}  # the one last asked for comes last
        self._named_base: Engine | None = None

    def close(self) -> None:
        """Free the memory and the open files. It can still be used."""
        self._users, self._named_base = {}, None
        self._database.close()
        if self._site:
            self._site.close()

    def for_user(self, name: str) -> Engine:
        """The engine of a user's own training over the site's. Any text is a name."""
        from spamnb._config.user_names import ascii_name, normal_name

        site, given, name = self._site or self, name, normal_name(name)
        users = site._users
        user = users.pop(name, None)
        if user is None:
            user = site.stored_user(name)
            spelling = name if name == given and name.isascii() else ascii_name(given)
            if spelling != name and os.path.isdir((old := site.stored_user(spelling)).path):
                require_waiting()
                try:
                    user.merge_from(spelling)
                except SpamnbError:  # a reader may lack the right, or the server
                    return user if os.path.exists(user.directory.snapshot) else old
            for oldest in list(users)[: 1 - OPEN_USERS]:
                users.pop(oldest, None)
        users[name] = user
        return user

    def stored_user(self, name: str) -> Engine:
        """The engine of what this site has stored under exactly this name."""
        user = object.__new__(Engine)
        user._open(self._database.for_user(name), self)
        user._method = self._method
        user._settings = self._settings.of_user(user.directory)
        return user

    def merge_from(self, spelling: str) -> None:
        """Take over what an earlier release stored under another spelling of this user's name."""
        from spamnb._engine.spellings import merge

        merge(self.database.for_user(spelling), self.database, self.settings().size_limit)

    def _layers(self) -> tuple[Settings, Engine | None]:
        """The settings, and the base if there is one."""
        settings = self._settings = self._settings.current()
        base = self._site
        if base is None:
            if (path := settings.base) is None:
                return settings, None
            base = self._named_base
            if base is None or base.path != path:
                base = self._named_base = Engine(path)
            if not os.path.isdir(path):
                cure = "name the directory of a database"
                raise SettingsError(
                    f"{self._database.directory.settings}: no base at {path}: {cure}"
                )
        lower = base._settings = base._settings.current()
        if lower.base:
            cause = f"{base.path} is a base, and so cannot have one"
            raise SettingsError(f"{cause}: remove `base` from its settings.toml")
        return settings.over(lower), base

    def settings(self) -> Settings:
        """The settings as they are now, over those of the base."""
        return self._layers()[0]

    def base(self) -> Engine | None:
        """The engine whose counts lie under this one's: the site's, or that of `base`."""
        return self._layers()[1]

    @property
    def directory(self) -> DatabaseDir:
        """The database's directory. It can be had while the settings are bad."""
        return self._database.directory

    @property
    def database(self) -> Database:
        """This engine's own training, set up for writing as the settings say."""
        base, database = self._layers()[1], self._database
        database.use_store((self._site or self)._settings.store)
        if base:
            from spamnb._store.snapshot.layers import weigher
        database.weigher = weigher(database.directory, base._database.cache) if base else None
        return database

    def store_url(self) -> str | None:
        """The site's `store`, as it last was if the settings are bad: each verdict reports that."""
        site = self._site or self
        try:
            return site.settings().store
        except SpamnbError:
            return site._settings.store

    def read(self, action: Callable[[Snapshot, Settings], Result]) -> Result:
        """Apply `action` to the current model, the base included."""
        settings, base = self._layers()
        if base is None:
            return self._database.read(lambda snapshot: action(snapshot, settings))
        from spamnb._store.snapshot.layers import read_layers

        return read_layers(
            self._database.cache, base._database.cache, lambda both: action(both, settings)
        )

    def state(self) -> State:
        """The method and the counts of messages, with those of the base."""
        return self.read(lambda snapshot, _: snapshot.state)

    def why_untrained(self) -> str | None:
        """Why every verdict is unsure, if it is."""
        return too_little_training(self.state())

    def require_database(self) -> None:
        """Raise if nothing was ever learned."""
        if not self.state().generation:
            site = self._site or self
            raise site.directory.missing(is_shared=bool(site.settings().store))

    def classify(self, raw: Mail) -> Verdict:
        """Judge one message."""
        return self.judge(*as_bytes(raw))[0]

    def judge(
        self, message: bytes, is_utf8: bool, rows: RowCache | None = None
    ) -> tuple[Verdict, float]:
        """The verdict, and the score that spam must pass once enough is known.

        Engines that are given the same `rows` for one message read it only once.
        """
        read = {} if rows is None else rows

        def judge(snapshot: Snapshot, settings: Settings) -> tuple[Verdict, float]:
            state = snapshot.state
            reading, server = way = state.method.reading, settings.authserv_id
            if way not in read:
                read[way] = read_rows([message], reading, is_utf8, server)
            (row,), (cut,) = read[way]
            thresholds = Thresholds(state, settings.cost)
            verdict = verdict_of(message, cut, snapshot.judge(row), thresholds, settings)
            return verdict, thresholds.cut_off

        return self.read(judge)

    def load_ahead(self) -> None:
        """Start to load the table on another core, for a `classifier` that may soon need it."""
        self._database.cache.load_ahead()

    def classifier(self) -> BatchClassifier:
        """Judges lists of messages, mostly without the GIL. A long job sees a single model."""
        settings, lock = self.settings(), allocate_lock()
        model: list[tuple[Table, State]] = []
        one_by_one = COLD_READS

        def load(snapshot: Snapshot, _: Settings) -> tuple[Table, State]:
            """A table of its own, so that threads need not take turns."""
            return self._database.cache.whole_table(snapshot), snapshot.state

        def classify(messages: list[bytes], is_utf8: bool = False) -> list[Verdict]:
            nonlocal one_by_one
            with lock:
                one_by_one -= len(messages)
                if one_by_one >= 0:
                    return [self.judge(message, is_utf8)[0] for message in messages]
                if not model:
                    model.append(self.read(load))
            table, state = model[0]
            rows, cuts = read_rows(messages, state.method.reading, is_utf8, settings.authserv_id)
            scores, thresholds = state.method.judge(table, rows), Thresholds(state, settings.cost)
            return [
                verdict_of(message, cut, judged, thresholds, settings)
                for message, cut, judged in zip(messages, cuts, scores, strict=True)
            ]

        return classify

    def known(self) -> dict[bytes, int]:
        """The label of each learned message that need not be tokenized again, by digest."""
        return self.database.known()

    def labels(self, digests: list[bytes]) -> dict[bytes, int]:
        """The label of each of these messages that was learned."""
        return {digest: e.label for digest, e in self.database.entries_of(digests).items()}

    def is_locked(self) -> bool:
        """Whether another writer has the database at this moment."""
        from spamnb._base.files import lock

        try:
            with lock(self.path, timeout=0):
                return False
        except (LockTimeout, OSError) as error:  # learning makes the directory, or says why not
            return isinstance(error, LockTimeout)

    def scratch_copy(self, empty: bool = False) -> AbstractContextManager[Engine]:
        """An engine with these settings, on a temporary copy of the training or on none."""
        from contextlib import closing, contextmanager
        from tempfile import TemporaryDirectory

        @contextmanager
        def copy() -> Iterator[Engine]:
            scratch = object.__new__(Engine)
            scratch._method, scratch._settings = self.training_method().name, self._settings
            with (
                TemporaryDirectory(prefix="spamnb-") as path,
                closing(self.database.scratch_copy(path, empty)) as database,
            ):
                scratch._open(database, self._site)
                yield scratch

        return copy()

    def training_method(self, fresh: bool = False) -> Method:
        """The method to learn by: the database's own, unless that is new or starts afresh."""
        from spamnb._model.registry import NEWEST

        database = self.database
        if self._site or not fresh:
            database.sync_if_new()
        state = database.state()
        method = state.method
        if fresh or not state.generation:
            method = NEWEST[self._method or method.name]
        elif self._method not in (None, method.name):
            cure = "leave the method out, or start over with `spamnb train --fresh`"
            raise StoreError(f"{self.path} uses the {method.name} method: {cure}", os.EX_USAGE)
        if database.weigher:
            database.weigher(method)  # refuses a base that does not fit, before anything is made
        return method

    def training(
        self, origin: Origin | None = None, *, fresh: bool = False, dry_run: bool = False
    ) -> TrainingRun:
        """Begin a change to the training. `origin` is what the history will say of it."""
        from spamnb._engine.training_run import Origin, TrainingRun

        method, settings = self.training_method(fresh), self.settings()
        limit, origin = settings.size_limit, origin or Origin("learn")
        run = TrainingRun(
            self.database, method, limit, origin, fresh, dry_run, settings.authserv_id
        )
        if (
            self._site and self._database.user is not None and not dry_run
        ):  # a scratch copy has no user
            run.agreement = self._site.agreement()
        return run

    def agreement(self) -> Agreement | None:
        """What learns from this site's users together, unless that is off."""
        from spamnb._engine.agreement import Agreement
        from spamnb._model.personal import can_layer

        settings = self.settings()
        if not (settings.agreement and can_layer(self.state().method)):
            return None
        return Agreement(self.database, settings.agreement, settings.cost, settings.size_limit)

    def learn(self, raw: Mail, label: int) -> str:
        """Learn one correction. Return "new", "known" or "moved"."""
        message, run = as_bytes(raw), self.training()
        digest = run.add_message(label, *message, explicit=True)
        run.commit()
        return "known" if run.outcome(digest) == "refreshed" else run.outcome(digest)

    def forget(self, raw: Mail) -> bool:
        """Take one message out of the training. Return whether it was in."""
        from spamnb._engine.training_run import Origin, TrainingRun
        from spamnb._message.reports import identities

        (digests,), database = identities([as_bytes(raw)[0]]), self.database
        run = TrainingRun(database, DEFAULT, self.settings().size_limit, Origin("forget"))
        run.forget(digests)  # whatever the method is
        run.commit()
        return bool(run.forgotten)

    def history(self) -> list[Item]:
        """The changes to this engine's own training, the oldest first."""
        return self.database.history()


def verdict_of(
    message: bytes, cut: int, judged: Judged, thresholds: Thresholds, settings: Settings
) -> Verdict:
    """Turn a message's scores into its verdict, by the cost and the sender lists."""
    verdict = thresholds.decide(judged, cut != 0 or len(message) > MAX_BYTES)
    if isinstance(judged, Withheld):
        has_failed = read_sender(message, settings.authserv_id).proof == "failed"
        withhold(verdict, "the sender's standing", "dmarc-fail" if has_failed else "other-origin")
    settings.apply_lists(message, verdict)
    return verdict
