"""Split an mbox of any variant into messages, as a stream."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import TYPE_CHECKING

from spamnb._headers import field_texts, is_mail
from spamnb._input import MAX_BYTES, Clipping

if TYPE_CHECKING:
    from spamnb._input import Readable

_CHUNK = 1 << 20
_LOOKAHEAD = 4096  # enough to tell a separator
_HEADER_BYTES = 1 << 16  # in which Content-Length is looked for
# A `From ` line with a time and a year, or with at most a sender.
_SEPARATOR = re.compile(
    rb"\nFrom (?:(?P<dated>(?=[^\n]{0,300}\d:\d\d)(?=[^\n]{0,300} (?:19|2\d)\d\d\b)[^\n]{0,400})"
    rb"|\S{0,300} *\r?)\n"
)
_BLANK_LINE = re.compile(rb"\n\r?\n")
_QUOTED = re.compile(rb"\n>(?=>*From )")


class TooLong(Exception):
    """A message is longer than the splitter was told to wade through."""


class _Splitter:
    def __init__(self, stream: Readable, start: bytes, longest: float) -> None:
        self._stream, self._longest = stream, longest
        self._data, self._at, self._ended = start, 0, False

    def _fill(self, size: int) -> None:
        """Have `size` bytes after the position, unless the stream ends first."""
        missing = self._at + size - len(self._data)
        if missing > 0 and not self._ended:
            pieces = [self._data[self._at :]]
            while missing > 0 and not self._ended:
                pieces.append(self._stream.read(_CHUNK))
                missing, self._ended = missing - len(pieces[-1]), not pieces[-1]
            self._data, self._at = b"".join(pieces), 0

    def _separator(self, start: int, end: int) -> int | None:
        """A body line may begin with `From `, so the lines around it have a say."""
        for match in _SEPARATOR.finditer(self._data, start, end + 512):
            at = match.start()
            if at >= end:
                break
            after_blank = self._data.endswith((b"\n", b"\n\r"), 0, at)
            signs = after_blank + bool(match["dated"])
            if signs == 2 or (signs and is_mail(self._data[at : at + _LOOKAHEAD])):
                return at + 1
        return None

    def _by_length(self) -> bytes | None:
        """Content-Length is trusted only where a separator, or the end, follows."""
        blank = _BLANK_LINE.search(self._data, self._at, self._at + _HEADER_BYTES)
        header = self._data[self._at : blank.end()] if blank else b""
        stated = "".join(field_texts(header, b"content-length", False)[:1])
        if not (stated.isascii() and stated.isdigit() and len(stated) < 10):
            return None
        size = len(header) + int(stated)
        if size > MAX_BYTES:
            return None
        self._fill(size + _LOOKAHEAD)
        end = self._at + size
        after = self._data[end : end + 8]
        following = end + len(after) - len(after.lstrip(b"\r\n"))
        if following != len(self._data) and self._separator(following - 1, following) is None:
            return None
        message, self._at = self._data[self._at : end], following
        return message

    def _by_separator(self) -> bytes:
        message = Clipping()
        while message.size <= self._longest:
            safe = len(self._data) - (0 if self._ended else _LOOKAHEAD)
            end = self._separator(self._at + (2 if message.size else 0), safe)
            last = end is not None or self._ended
            end = end or (safe if last else safe - 2)  # two bytes tell whether a line was blank
            message.add(self._data[self._at : end])
            self._at = end
            if last:
                raw = message.finish()
                quoted = len(raw) <= MAX_BYTES and b">From " in raw
                return _QUOTED.sub(b"\n", raw) if quoted else raw
            self._fill(_CHUNK)
        raise TooLong(message.finish())

    def __iter__(self) -> Iterator[bytes]:
        while True:
            self._fill(_HEADER_BYTES + _LOOKAHEAD)
            if self._at >= len(self._data):
                return
            yield self._by_length() or self._by_separator()


def split(stream: Readable, start: bytes, longest: float = float("inf")) -> Iterator[bytes]:
    """The messages, each with its `From ` line. `start` was already read, and begins with one."""
    return iter(_Splitter(stream, start, longest))
