"""The state and the other records as every store keeps them: in fields, under a checksum.

A store notices damage to its own structure, but not to what it holds.
"""

from __future__ import annotations

from struct import Struct
from zlib import crc32

from spamnb._errors import Damaged
from spamnb._model.registry import find_method
from spamnb._model.state import State
from spamnb._store.entries.records import MAX_TIME
from spamnb._store.entries.schema import STATE, TableSchema

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence
    from typing import Any

_NUMBER = {int: Struct("<q").pack, float: Struct("<d").pack}


class StoredState(State):
    """The state, with what only writers need."""

    trained: float | None = None
    unweighed = 0  # changes since the rows were last re-weighed; one with weight counts for more
    weighed = 0  # rows kept at that time
    row_bytes = 0  # of all the rows
    user: bytes | None = None  # the name, in a user's database


def checksum(*fields: Any) -> int:
    """The CRC-32 of some numbers, texts, bytes and Nones."""
    total = 0
    for field in fields:
        if type(field) in _NUMBER:
            total = crc32(_NUMBER[type(field)](field), total)
        elif field is not None:
            data = field.encode() if type(field) is str else field
            total = crc32(data, crc32(len(data).to_bytes(8, "little"), total))
    return total


def with_checksum(*fields: Any) -> tuple[Any, ...]:
    """A record of these fields, as it is stored."""
    return *fields, checksum(*fields)


def verified(table: TableSchema, stored: Sequence[Any], what: str) -> Any:
    """A stored record with its fields by name. It raises `Damaged` if it fails its checksum."""
    if len(stored) != len(table.types) or checksum(*stored[:-1]) != stored[-1]:
        raise Damaged(f"{what} fails its checksum")
    return table.record(*stored)


def state_record(state: StoredState) -> tuple[Any, ...]:
    """A state as a record of the table `state`."""
    method, counts = state.method, (state.unweighed, state.weighed, state.row_bytes)
    head = state.id, state.generation, method.name, method.scheme, *state.messages
    return with_checksum(*head, float(state.trained or 0), *counts, state.user)


def read_state(stored: Sequence[Any] | None) -> StoredState:
    """The state in a record of the table `state`."""
    types = [int, int, str, int, int, int, float, int, int, int]
    if not (stored and list(map(type, stored[:10])) == types and min(stored[3:10]) >= 0):
        raise Damaged("its state is lost")
    record = verified(STATE, stored, "its state")
    method = find_method(record.method, record.scheme)
    if not (method and 0 < record.generation < 2**62 and record.trained <= MAX_TIME):
        raise Damaged("its state is malformed, or from a later spamnb")
    state = StoredState(record.id, record.generation, method, record.ham, record.spam)
    state.trained, state.row_bytes, state.user = record.trained, record.row_bytes, record.name
    state.unweighed, state.weighed = record.unweighed, record.weighed
    return state
