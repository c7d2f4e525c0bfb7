from collections.abc import Iterable

from spamnb._model.method import Method

class Entry:
    """One learned message."""

    digest: bytes
    label: int
    weight: int
    time: float
    tokenizer: int  # the revision that read it
    row: bytes | None  # packed; one without weight may have lost it, and is merely known
    # What of the row is in the matrix: a bit for each window, and above those the revision up to
    # which the head's fields are.
    window_mask: int
    @property
    def size(self) -> int: ...  # the bytes of the row
    def __init__(
        self,
        digest: bytes,
        label: int,
        weight: int,
        time: float,
        tokenizer: int,
        row: bytes | None,
        window_mask: int = 0,
    ) -> None: ...
    def with_row(self, row: bytes | None) -> Entry: ...

def new_entries(
    rows: Iterable[tuple[bytes, int, bytes]], method: Method, now: float
) -> list[Entry]: ...
def by_label(entries: Iterable[Entry]) -> list[list[Entry]]: ...
def having_rows(entries: Iterable[Entry]) -> list[Entry]: ...
def without_weight(entries: Iterable[Entry]) -> list[Entry]: ...
def row_sizes(entries: Iterable[Entry]) -> list[int]: ...
def interleave(entries: Iterable[Entry]) -> list[Entry]: ...
