"""The filter, as a library."""

from __future__ import annotations

from _thread import allocate_lock

from spamnb._core import log_odds
from spamnb._folder import Folder
from spamnb._input import MAX_BYTES, as_bytes
from spamnb._reader import Reader
from spamnb._settings import Settings
from spamnb._snapshot import COLD_READS, METHODS, Snapshot, State
from spamnb._tokenizer import read_rows
from spamnb._verdict import Verdict, decide, label_number

TYPE_CHECKING = False
if TYPE_CHECKING:
    import os
    from collections.abc import Callable, Iterable
    from typing import Self

    from spamnb._explanation import Explanation
    from spamnb._input import Mail
    from spamnb._learning import Learner
    from spamnb._table import Table


class Filter:
    """A spam filter on the database in the directory `path`; None means the default one.

    It is safe to share between threads, and sees what other processes learn. The database is
    made by the first `learn`, with `method`. `cost` overrides that of the settings file, and
    `allow` and `block` add to its lists.
    """

    _durable = True

    def __init__(
        self,
        path: str | os.PathLike[str] | None = None,
        *,
        method: str | None = None,
        cost: float | None = None,
        allow: Iterable[str] = (),
        block: Iterable[str] = (),
    ) -> None:
        if method is not None and method not in METHODS:
            raise ValueError(f'the method is {method!r}: it must be "weighted" or "textbook"')
        self._method = method
        self._folder = Folder(path)
        self._reader = Reader(self._folder)
        self._last_settings = Settings(self._folder, cost, allow, block)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def close(self) -> None:
        """Free the memory and the open file. Each `learn` was already stored when it returned."""
        self._reader = Reader(self._folder)

    @property
    def path(self) -> str:
        return self._folder.path

    def classify(self, raw: Mail) -> Verdict:
        """Judge one message: bytes, a str or an `email.message.Message`."""
        message, is_utf8 = as_bytes(raw)
        settings = self._settings()

        def judge(snapshot: Snapshot) -> Verdict:
            state = snapshot.state
            (row,), (cut,) = read_rows([message], state.method == "textbook", is_utf8)
            return _verdict(message, row, cut, snapshot.log_odds(row), state, settings)

        return self._reader.read(judge)

    def explain(self, raw: Mail) -> Explanation:
        """The verdict, and what each token added to its log-odds."""
        from spamnb._explanation import explain

        return explain(self, raw)

    def annotate(self, raw: bytes, *, strict: bool = False) -> bytes:
        """The message with verdict headers added, and every other byte as it was.

        If there can be no verdict, it warns and passes the message on; with `strict` it raises.
        """
        from spamnb._annotation import annotate

        return annotate(self, raw, strict)

    def learn(self, raw: Mail, label: str) -> str:
        """Learn a message as "ham" or "spam". Return "new", "known" or "moved"."""
        from spamnb._identity import digests
        from spamnb._rows import pack_rows

        number, (message, is_utf8) = label_number(label), as_bytes(raw)
        method = self._training_method()
        (row,) = pack_rows(read_rows([message], method == "textbook", is_utf8)[0])
        (outcome,) = self._learner().learn([(digests([message])[0], number, row)], method, True)
        return "known" if outcome == "refreshed" else outcome

    def forget(self, raw: Mail) -> bool:
        """Take a message out of the training. Return whether it was in."""
        from spamnb._identity import digests

        found = digests([as_bytes(raw)[0]])
        return bool(self._state().generation and self._learner().forget(found))

    # The rest is for the command line.

    def _settings(self) -> Settings:
        self._last_settings = self._last_settings.current()
        return self._last_settings

    def _state(self) -> State:
        return self._reader.read(lambda snapshot: snapshot.state)

    def _require_database(self) -> None:
        if not self._state().generation:
            raise self._folder.missing()

    def _training_method(self, fresh: bool = False) -> str:
        state = self._state()
        if state.generation and not fresh and self._method not in (None, state.method):
            from spamnb._learning import other_method

            raise other_method(self._reader, state.method)
        return self._method or state.method

    def _learner(self) -> Learner:
        from spamnb._learning import Learner

        return Learner(self._reader, self._settings().size_limit, self._durable)

    def _batch_classifier(self) -> Callable[[list[bytes]], list[Verdict]]:
        """Judges lists of messages, mostly without the GIL. A long job sees a single model."""
        settings, lock = self._settings(), allocate_lock()
        model: list[tuple[Table, State]] = []
        one_by_one = COLD_READS

        def classify(messages: list[bytes]) -> list[Verdict]:
            nonlocal one_by_one
            with lock:
                one_by_one -= len(messages)
                if one_by_one >= 0:
                    return [self.classify(message) for message in messages]
                if not model:
                    model.append(self._reader.read(lambda found: (found.table(), found.state)))
            table, state = model[0]
            rows, cuts = read_rows(messages, state.method == "textbook")
            odds = log_odds(table, rows, state.method == "weighted")
            judged = zip(messages, rows, cuts, odds, strict=True)
            return [_verdict(*message, state, settings) for message in judged]

        return classify


def _verdict(
    message: bytes, row: bytes, cut: int, odds: float, state: State, settings: Settings
) -> Verdict:
    cut_short = bool(cut) or len(message) > MAX_BYTES
    verdict = decide(odds if row else 0.0, len(row) // 4, cut_short, state, settings.cost)
    settings.apply_lists(message, verdict)
    return verdict
