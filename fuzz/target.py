"""The fuzz target. An input's first byte picks what reads the rest."""

import sys
import tempfile
from array import array
from contextlib import suppress
from io import BytesIO
from pathlib import Path
from struct import pack

from spamnb._counts.table import Table
from spamnb._errors import Damaged
from spamnb._mailbox import bookkeeping, separators
from spamnb._mailbox.mbox import Splitter
from spamnb._message import header_editor, reports
from spamnb._message.digest import digests
from spamnb._message.enclosures import attached
from spamnb._message.headers import field_texts, is_mail
from spamnb._message.raw import as_bytes
from spamnb._message.sender import from_addresses, read_sender
from spamnb._model.entry import Entry
from spamnb._model.plain.rows import pack_rows, unpack_row
from spamnb._model.registry import METHODS
from spamnb._model.weighted import DEFAULT
from spamnb._store.snapshot import file as _snapshot
from spamnb._store.snapshot.blocks import pack_table, unpack_table
from spamnb._tokens.tokenizer import BODY_WORDS, SAMPLES, WINDOWS, read_names, read_rows

CORPUS = Path(__file__).resolve().parent.parent / "corpus"
ENVELOPE = b"From ann@example.org Mon Jan  5 10:00:00 2026\n"
ROW = array("I", [1, 2, 3, 0x10001, 0xFFFFFFFF]).tobytes()
INDEX_BYTES = 8 << 16
EMPTY_BLOCKS = pack_table(Table())
NO_TOKENS = _snapshot.table_pieces(Table())[1]
PAGE = b"""<html><head><title>Sale</title><meta charset=utf-8><style>
@media (max-width: 600px) { .wide { display: none !important } } /* narrow */
p.small, #note > b { font: 0/0 serif; color: rgba(255, 255, 255, .9); opacity: 0 }
</style></head><body bgcolor=#fff text=black><table><tr><td class="wide small">caf&eacute;
<div style="position:absolute;left:-999px;height:0;overflow:hidden;background:hsl(0,0%,0%)">a</div>
<font size=1 color=white>b&#x200b;c</font><p id=note hidden><b>d</p><!--[if mso]>e<![endif]-->
<a href="http://ann@b.example:80/%41?u=http://c.example">www.d.example<img alt=f src=cid:1></a>
<bdo dir=rtl style="line-height:0;z-index:-1">g</bdo><script>location="http://h.example"</script>
<iframe src="http://i.example" style="zoom:5%;position:fixed;inset:-100vh 0">j</iframe>
"""
LINKS = b"""
https://a.example/v3/__https://b.example/?u=http*3A*2F*2Fxn--bcher-kva.example**A__;JSUlIyM!!k$
www.c.example/url?u=https-3A__ann-40d.example_-3Fq-3DaHR0cDovL2UuZXhhbXBsZQ&d=x
f.example/?domain=g.example
http://h.example/___https%3A//i.example/687474703a2f2f6a___.k
\xe2\x80\xaeab\xe2\x80\xadc\xe2\x80\xac
"""
CALENDAR = b"""BEGIN:VCALENDAR
ORGANIZER;CN="A: b":mailto:a@b.example
DESCRIPTION;ALTREP="data:text/html,%3Cb%3Ea":one\\n
 two<br>
X-ALT-DESC;FMTTYPE=text/html:<meta http-equiv=refresh content="0;url='http://a.example'">
ATTACH;FMTTYPE=text/html;ENCODING=BASE64;X-FILENAME=a.htm:PHA+YTwvcD4=
SUMMARY;ENCODING=QUOTED-PRINTABLE;CHARSET=koi8-r:=C1=
 b=0A
"""
CARD = b"BEGIN:VCARD\nNOTE;QUOTED-PRINTABLE:a=\n=E9\n b="
PDF = b"%PDF-1.7\n<</S/URI/URI (http://a\\056example/\\((b))>> <</URI<FEFF 0068 0074>>>"
PDF += b"<</U#52I %a\n7 0 R>> 7 0 obj(http://c.example)endobj"
ZIP = b"PK\3\4PK\1\2" + bytes(24) + b"\x09" + bytes(17) + b"a/b.c.exePK\5\6"
PREFIXED_ZIP = b"MZ" + ZIP + bytes(8) + pack("<I", 55) + bytes(6)
WRAPPER = b"""Authentication-Results: b.example; dkim=pass (a) header.i="b"@c; dmarc=fail
Received: from localhost ([127.0.0.1]) with SMTP
Received: from a.example ([192.0.2.1]) by b.example
Return-Path: <SRS0=a=b=c.example=d@e.example>
X-Mozilla-Status: 0001
X-Gmail-Labels: Inbox,"a, b"
Content-Type: multipart/mixed; boundary=b

--b
Content-Type: text/plain

A report.
--b
Content-Type: message/rfc822; x-spam-type=original; name=a.eml

From: ann@example.org
Subject: a

b
--b--
"""


def read_message(data: bytes) -> None:
    raw, _ = as_bytes(data)
    for reading in (SAMPLES, BODY_WORDS, WINDOWS):
        named, names = read_names(raw, reading, len(data) % 8 == 0)
        (row,), _ = read_rows([raw], reading, len(data) % 8 == 0)
        assert len(named) == 4 * len(names)
        assert len(row) <= len(named)
    assert DEFAULT.unpack(DEFAULT.pack([row])[0]) == row
    field_texts(raw, b"subject")
    from_addresses(raw)
    read_sender(raw, b"b.example ")
    digest = digests([raw])
    if raw.startswith(b"From:") and is_mail(raw):
        marked = b"X-Spam-Flag: YES\n" + raw
        assert digests([marked]) == digest
        assert read_rows([marked], WINDOWS) == read_rows([raw], WINDOWS)
        assert read_rows([marked], SAMPLES) == read_rows([raw], SAMPLES)


def read_page(data: bytes) -> None:
    read_message(b"Content-Type: text/html\n\n" + data)


def read_links(data: bytes) -> None:
    read_message(b"Subject: a\n\n" + data)


def read_subject(data: bytes) -> None:
    read_message(b"Subject: " + data)


def read_calendar(data: bytes) -> None:
    read_message(b"Content-Type: text/calendar\n\n" + data)


def read_file(data: bytes) -> None:
    read_message(b"Content-Type: application/octet-stream\n\n" + data)


def read_wrapper(data: bytes) -> None:
    """What is enclosed is smaller than the whole, so that unwrapping ends."""
    for message in attached(data):
        assert len(message) < len(data)
    assert len(reports.unwrap(data)) <= len(data)
    bookkeeping.is_deleted(data)
    bookkeeping.gmail_labels(data)


def edit_header(data: bytes) -> None:
    """Without a field to remove or to add, nothing changes. A field that is added is there."""
    assert b"".join(header_editor.rewrite(BytesIO(data), [], [])) == data
    if not header_editor.why_no_room(data):
        marked = b"".join(header_editor.rewrite(BytesIO(data), [b"x-spam*"], ["X-Spam: a"]))
        assert b"X-Spam: a" in marked


def read_mbox(data: bytes) -> None:
    """Only line ends and quoting may be lost."""
    separators.holds_patches(data)
    separators.may_be_mailbox(data, len(data) % 2 == 0)
    messages = b"".join(Splitter(BytesIO(data), b"From "))
    assert messages.translate(None, b">\r\n") == b"From " + data.translate(None, b">\r\n")


def read_row(data: bytes) -> None:
    with suppress(Damaged):
        row = unpack_row(data)
        assert unpack_row(pack_rows([row])[0]) == row
    for method in METHODS:
        with suppress(Damaged):
            entries = [Entry(b"", label, 0, label, 2, data) for label in (0, 1)]
            method.judge(method.weigh(entries), [method.unpack(data)])
            method.table_of(entries)


def checksum(block: bytes) -> int:
    """That of block 0, as `blocks.pyx` makes it."""
    whole = len(block) // 4 * 4
    pieces = [int.from_bytes(block[i : i + 4], "little") for i in range(0, whole, 4)]
    state = len(block) << 32 | 1
    for piece in [*pieces, *block[whole:], 0]:
        state = (state ^ state >> 32 ^ piece) * 0x9E3779B97F4A7C15 % 2**64
    return state >> 32


def blocks_with(block: bytes) -> bytes:
    """A table whose first block is `block`, under a valid checksum."""
    entry = pack("<II", INDEX_BYTES + len(block), checksum(block))
    return entry + EMPTY_BLOCKS[8:] + block


def read_blocks(data: bytes) -> None:
    for blocks in (blocks_with(data), data + EMPTY_BLOCKS[len(data) :]):
        for row in (None, ROW[:12]):
            with suppress(Damaged):
                unpack_table(blocks, 0, Table().part(ROW), row)


def open_snapshot(contents: bytes) -> None:
    with tempfile.NamedTemporaryFile() as file, suppress(Damaged):
        file.write(contents)
        file.flush()
        snapshot = _snapshot.SnapshotFile(file.name)
        snapshot.judge(ROW)
        snapshot.table().counts(ROW)


def read_snapshot(data: bytes) -> None:
    """`data` is a header and a record of the log, and both get a valid checksum."""
    size = _snapshot._HEADER.size
    open_snapshot(_snapshot._record(data[:size]) + NO_TOKENS + _snapshot._record(data[size:]))


READERS = [read_message] * 115 + [read_page] * 76 + [read_wrapper, edit_header] * 10
READERS += [read_links, read_subject, read_calendar, read_file] * 10
READERS += [read_mbox, read_row, read_blocks, read_snapshot, open_snapshot]


def read(data: bytes) -> None:
    if data:
        READERS[data[0]](data[1:])


def seeds() -> list[bytes]:
    table, state = Table(), _snapshot.State(1, 1, METHODS[0], 10, 10)
    table.add(ROW[:12], 1, 300)
    header = _snapshot.table_pieces(Table())[0]
    log = _snapshot.log_record(state, [(ROW, 0, 2), (ROW, 1, 5), (ROW, 1, -1)])
    samples = [(read_message, path.read_bytes()) for path in sorted(CORPUS.glob("*/*.eml"))]
    note = b"Subject: a\nContent-Length: 9\n\n>From me\n\n"
    samples += [
        (read_page, PAGE),
        (read_links, LINKS),
        (read_subject, "*** SPAM *** [score: 7.3] Junk: 【a】 Re: -=spam=- b (virus)".encode()),
        (read_calendar, CALENDAR),
        (read_calendar, CARD),
        (read_file, PDF),
        (read_file, ZIP),
        (read_file, PREFIXED_ZIP),
        (read_wrapper, WRAPPER),
        (edit_header, ENVELOPE + b"X-Spam-Flag: YES\n folded\n" + WRAPPER),
        (read_mbox, ENVELOPE[5:] + note + ENVELOPE + note.replace(b"9", b"99") + ENVELOPE),
        (read_row, pack_rows([ROW])[0]),
        (read_row, DEFAULT.pack(read_rows([WRAPPER], DEFAULT.reading)[0])[0]),
        (read_blocks, pack_table(table)[INDEX_BYTES:]),
        (read_snapshot, header[8:] + log[8:]),
        (open_snapshot, header + log),
    ]
    return [bytes([READERS.index(reader)]) + data for reader, data in samples]


if __name__ == "__main__":
    import atheris

    if Path(sys.argv[-1]).is_dir():
        for number, seed in enumerate(seeds()):
            Path(sys.argv[-1], f"seed-{number}").write_bytes(seed)
    for name, function in vars(_snapshot.SnapshotFile).items():
        if name in ("__init__", "follow", "_to_judge", "_load_all", "_load"):
            atheris.instrument_func(function)
    atheris.instrument_func(_snapshot._read_log_record)
    atheris.Setup(sys.argv, read)
    atheris.Fuzz()
