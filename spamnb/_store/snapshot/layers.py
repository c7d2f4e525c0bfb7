"""A database over a base: two snapshots that are read as one."""

from __future__ import annotations

import os

from spamnb._errors import StoreError
from spamnb._model.personal import Layers, Personal, can_layer
from spamnb._model.state import State
from spamnb._store.snapshot.file import Snapshot

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import TypeVar

    from spamnb._counts.table import Table
    from spamnb._model.method import Judged, Method
    from spamnb._store.directory import DatabaseDir
    from spamnb._store.snapshot.cache import SnapshotCache

    Result = TypeVar("Result")

_PERSONAL = Personal()


class Layered(Snapshot):
    """A database's snapshot and its base's, read as one."""

    def __init__(self, own: Snapshot, base: Snapshot) -> None:
        self._own, self._base = own, base
        upper, lower = own.state, base.state
        ham, spam = upper.messages[0] + lower.messages[0], upper.messages[1] + lower.messages[1]
        self.state = State(upper.id, upper.generation + lower.generation, _PERSONAL, ham, spam)

    def table(self, row: bytes | None = None) -> Table:
        """Copy both tables, or one row's part of them."""
        return Layers(self._own.table(row), self._base.table(row))

    def judge(self, row: bytes) -> Judged:
        """Score a row by both tables."""
        own, base = self._own, self._base
        with own._lock, base._lock:  # in place of copies, which would take longer than the verdict
            return _PERSONAL.judge_layers(own._to_judge(row), base._to_judge(row), [row])[0]


def _require_fit(own: DatabaseDir, method: Method, base: DatabaseDir, lower: Method) -> None:
    """Raise unless both have a method whose counts can be added."""
    for directory, found in (base, lower), (own, method):
        if not can_layer(found):
            has = f"the {found.name} method and token scheme {found.scheme}"
            needs = f"the {_PERSONAL.name} method and scheme {_PERSONAL.scheme}"
            cause = f"{directory.path} has {has}, but a base and what lies over it need {needs}"
            cure = f"run `spamnb train --fresh --method {_PERSONAL.name} HAM SPAM` on it"
            raise StoreError(f"{cause}: {cure}", os.EX_CONFIG)


def read_layers(
    own: SnapshotCache, base: SnapshotCache, action: Callable[[Snapshot], Result]
) -> Result:
    """Apply `action` to a database over its base. One that knows no message is its base, exactly.

    So is a user whose training is damaged and cannot be rebuilt now: the mail must go on.
    """

    def over(lower: Snapshot, upper: Snapshot) -> Result:
        if not any(upper.state.messages):
            return action(lower)
        _require_fit(own.directory, upper.state.method, base.directory, lower.state.method)
        return action(Layered(upper, lower))

    def over_base(lower: Snapshot) -> Result:
        try:
            return own.read(lambda upper: over(lower, upper))
        except StoreError as error:
            if not own.directory.site or error.exit_code in (os.EX_CONFIG, os.EX_NOPERM):
                raise
        return action(lower)

    return base.read(over_base)


def weigher(own: DatabaseDir, base: SnapshotCache) -> Callable[[Method], Method]:
    """What weighs the rows of a database over `base`."""

    def over_base(method: Method) -> Method:
        _require_fit(own, method, base.directory, base.read(lambda snapshot: snapshot.state.method))
        return Personal(lambda row: base.read(lambda snapshot: snapshot.table(row)))

    return over_base
