"""Read listed files and work on their messages, in batches, on threads, in order."""

from __future__ import annotations

import os

from spamnb._files import read_small_files
from spamnb._input import plain_lines
from spamnb._listing import Found
from spamnb._opening import Opener, is_one_message
from spamnb._parallel import ordered_map

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterable, Iterator
    from typing import TypeVar

    Result = TypeVar("Result")
    Batch = list[tuple[Found, Result | None]]

_BATCH_MESSAGES = 64
_BATCH_BYTES = 1 << 20


def _batches(listed: Iterable[Found]) -> Iterator[list[Found]]:
    batch, size = [], 0
    for found in listed:
        batch.append(found)
        size += len(found.raw or b"")
        if len(batch) == _BATCH_MESSAGES or size > _BATCH_BYTES:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch


def _read_simple_files(batch: list[Found]) -> None:
    unread = [found for found in batch if found.regular and not found.skipped]
    contents = read_small_files([os.fsencode(found.path) for found in unread])
    for found, raw in zip(unread, contents, strict=True):
        if is_one_message(found, raw):
            found.raw = raw


def each_message(
    listed: Iterable[Found], work: Callable[[list[bytes]], list[Result]], jobs: int | None = None
) -> Iterator[tuple[Found, Result | None]]:
    """Each message with the result of `work` on it, and each skipped file with None."""
    opener = Opener()

    def run(batch: list[Found]) -> Batch[Result]:
        _read_simple_files(batch)
        messages = [plain_lines(found.raw) for found in batch if found.raw is not None]
        results = iter(work(messages) if messages else ())
        done = [(found, None if found.raw is None else next(results)) for found in batch]
        for found in batch:
            found.raw = None
        return done

    def follow(listed: Iterable[Found]) -> Iterator[tuple[Found, Result | None]]:
        for batch in ordered_map(run, _batches(listed), jobs, _is_heavy):
            for found, result in batch:
                if result is None and not found.skipped:
                    yield from follow(opener.messages(found))
                else:
                    yield found, result

    return follow(listed)


def _is_heavy(batch: list[Found]) -> bool:
    """Several huge messages are never in memory at once."""
    return len(batch[-1].raw or b"") > 4 * _BATCH_BYTES
