"""Read a file that is not simply one small message: large, compressed, an mbox, or not mail."""

from __future__ import annotations

import os
import sys

from spamnb._headers import field_texts, is_mail
from spamnb._input import MAX_BYTES, clip, plain_lines, read_clipped
from spamnb._listing import Found, failure

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator
    from io import BufferedIOBase

    from spamnb._input import Readable

LONGEST_UNPACKED = 100 << 20  # past a message this long, a compressed mbox is not read on
_PEEK = 1 << 16
_COMPRESSED = {
    b"\x1f\x8b\x08": "gzip",
    b"\xfd7zXZ\x00": "lzma",
    b"\x28\xb5\x2f\xfd": "compression.zstd" if sys.version_info >= (3, 14) else "backports.zstd",
    **{b"BZh%d1AY&SY" % level: "bz2" for level in range(1, 10)},
}
_NOT_MAIL = {
    b"\xd0\xcf\x11\xe0": "Outlook .msg (save it as .eml)",
    b"!BDN": "Outlook .pst (convert it with readpst)",
    b"CRYPTED\x03\x07": "encrypted",
    b"-----BEGIN PGP MESSAGE": "encrypted",
    b"age-encryption.org/": "encrypted",
    b"Dovecot-LZ4": "compressed with Dovecot's lz4",
    b"// <!-- <mdb:mork": "index file",
    b"%PDF-": "not mail",
    b"PK\x03\x04": "zip archive (unpack it)",
}


class _Rewound:
    """A stream with its first bytes put back."""

    def __init__(self, start: bytes, rest: Readable) -> None:
        self._start, self._rest = start, rest

    def read(self, size: int) -> bytes:
        piece, self._start = self._start[:size], self._start[size:]
        return piece or self._rest.read(size)


def _mbox_start(raw: bytes) -> bytes | None:
    raw = raw.removeprefix(b"\xef\xbb\xbf").lstrip()
    return raw if raw.startswith(b"From ") else None


def is_one_message(found: Found, raw: bytes) -> bool:
    """The common case, told quickly."""
    if not is_mail(raw):
        return False
    return not _may_be_mbox(found) or not _mbox_start(raw[:1024]) or b"\nFrom " not in raw


def _may_be_mbox(found: Found) -> bool:
    return not found.in_maildir and not found.path.lower().endswith(".eml")


def _why_not_mail(start: bytes) -> str | None:
    if is_mail(start):
        return None
    for magic, reason in _NOT_MAIL.items():
        if start.startswith(magic):
            return reason
    if start[257:262] == b"ustar":
        return "tar archive (unpack it)"
    if b"\0" in start[:4096]:
        return "not mail"
    return None if start.strip() or len(start) >= _PEEK else "empty"


def _message(found: Found, raw: bytes, number: int | None = None) -> Found:
    message = Found(found.path, in_maildir=found.in_maildir)
    message.raw, message.number = raw, number
    return message


def _read_mbox(found: Found, stream: Readable, start: bytes, packed: bool) -> Iterator[Found]:
    """The messages are numbered unless there is only one."""
    from spamnb._mbox import TooLong, split

    held, number = None, 0
    try:
        for number, raw in enumerate(split(stream, start, LONGEST_UNPACKED if packed else 1e99), 1):
            if number == 1 and field_texts(raw, b"x-imap"):
                yield Found(found.path, "mbox placeholder")
            elif number == 1:
                held = _message(found, raw)
            else:
                if held:
                    held.number = 1
                    yield held
                held = None
                yield _message(found, raw, number)
    except TooLong as long:
        yield from [held] if held else []
        yield _message(found, long.args[0], number + 1)
        yield failure(found.path, "not read past a message that unpacks to over 100 MiB")
    else:
        yield from [held] if held else []


def _read_stream(found: Found, stream: Readable) -> Iterator[Found]:
    start = stream.read(_PEEK)
    module = next((name for magic, name in _COMPRESSED.items() if start.startswith(magic)), None)
    if module:
        stream = __import__(module, fromlist=["open"]).open(_Rewound(start, stream))
        start = stream.read(_PEEK)
    if plain_lines(start) is not start:
        stream, start = _with_plain_lines(stream, start)
    if reason := _why_not_mail(start):
        yield Found(found.path, reason)
    elif len(start) < _PEEK and is_one_message(found, start):
        yield _message(found, start)
    elif _may_be_mbox(found) and (mbox := _mbox_start(start)):
        yield from _read_mbox(found, stream, mbox, module is not None)
    elif module:
        yield _message(found, clip(start + stream.read(MAX_BYTES + 1 - len(start))))
    else:
        yield _message(found, read_clipped(stream, start))


class _Recoded:
    """A UTF-16 stream as UTF-8, or one whose lines end in CR with LF."""

    def __init__(self, stream: Readable, is_utf16: bool) -> None:
        from codecs import getincrementaldecoder
        from io import IncrementalNewlineDecoder

        self._stream, self._codec = stream, "utf-8" if is_utf16 else "latin-1"
        decoder = getincrementaldecoder("utf-16" if is_utf16 else "latin-1")("replace")
        self._decoder = IncrementalNewlineDecoder(decoder, translate=True)

    def read(self, size: int) -> bytes:
        piece = self._stream.read(size)
        text = self._decoder.decode(piece, final=not piece)
        return text.encode(self._codec) if text or not piece else self.read(size)


def _with_plain_lines(stream: Readable, start: bytes) -> tuple[Readable, bytes]:
    recoded = _Recoded(_Rewound(start, stream), start.startswith((b"\xff\xfe", b"\xfe\xff")))
    return recoded, b"".join(recoded.read(_PEEK) for _ in range(3))


class Opener:
    """Remembers a maildir's listing, to follow files that a client has renamed."""

    def __init__(self) -> None:
        self._listed: tuple[str, int] | None = None
        self._names: dict[str, str] = {}

    def _open(self, found: Found) -> BufferedIOBase:
        if found.path == "-":
            return open(0, "rb", closefd=False)
        try:
            file = os.open(found.path, os.O_RDONLY | os.O_NONBLOCK)  # a FIFO would wait
        except FileNotFoundError:
            found.path = self._renamed(found.path) if found.in_maildir else found.path
            file = os.open(found.path, os.O_RDONLY | os.O_NONBLOCK)
        os.set_blocking(file, True)
        return open(file, "rb")

    def _renamed(self, path: str) -> str:
        folder = os.path.join(os.path.dirname(os.path.dirname(path)), "cur")
        listing = folder, os.stat(folder).st_mtime_ns
        if listing != self._listed:
            self._names = {name.partition(":")[0]: name for name in os.listdir(folder)}
            self._listed = listing
        name = self._names.get(os.path.basename(path).partition(":")[0])
        return os.path.join(folder, name) if name else path

    def messages(self, found: Found) -> Iterator[Found]:
        """Each has its bytes, or the reason why it was skipped."""
        try:
            with self._open(found) as file:
                yield from _read_stream(found, file)
        except Exception as error:
            # Each decompressor has an exception class of its own.
            unpacking = type(error).__module__.strip("_").endswith(("zlib", "lzma", "zstd"))
            if not (unpacking or isinstance(error, (OSError, EOFError))):
                raise
            yield failure(found.path, getattr(error, "strerror", None) or f"damaged: {error}")
