"""An entry as it is stored: in the tables `messages` and `rows`, and in a step of the history."""

from spamnb._model.entry cimport Entry

from struct import Struct
from struct import error as StructError
from zlib import crc32

from spamnb._errors import Damaged

MAX_WEIGHT = 2**31 - 1
MAX_TIME = 2**37  # seconds since 1970; within the years that Python's dates can hold
GONE = (-1, 0.0)  # the label and the time of an entry that is not there

cdef object pack_numbers = Struct("<qqdqqq").pack  # label, weight, time, tokenizer, parts, size
cdef object HEAD = Struct("<16sbd?")  # digest; label and time afterwards; whether it was known
cdef object EARLIER = Struct("<bqdqqq")  # label, weight, time, tokenizer, parts, size or -1


cpdef entry_checksum(digest, label, weight, time, tokenizer, parts, size):
    try:
        return crc32(digest + pack_numbers(label, weight, time, tokenizer, parts, size))
    except (StructError, TypeError):
        raise Damaged("an entry is malformed") from None


cdef row_checksum(bytes digest, bint label, bytes row):
    """The checksum of a row, tied to its message and label."""
    return crc32(row, crc32(digest + (b"\1" if label else b"\0")))


def entry_record(Entry entry not None):
    """An entry as a record of the table `messages`."""
    cdef object label = entry.label, weight = entry.weight, time = entry.time, size = entry.size
    cdef object tokenizer = entry.tokenizer, parts = entry.window_mask
    checksum = entry_checksum(entry.digest, label, weight, time, tokenizer, parts, size)
    return entry.digest, label, weight, time, tokenizer, parts, size, checksum


def row_records(entries):
    """The records of the table `rows`, for those entries that have one."""
    cdef Entry entry
    records = []
    for each in entries:
        entry = <Entry?>each
        if entry.size:
            checksum = row_checksum(entry.digest, entry.label, entry.packed)
            records.append((entry.digest, checksum, entry.packed))
    return records


def read_entry(record):
    """The entry in an `entry_record` that is followed by its row's checksum and its row."""
    digest, label, weight, time, tokenizer, parts, size, own, of_row, row = record
    if own != entry_checksum(digest, label, weight, time, tokenizer, parts, size):
        raise Damaged("an entry fails its checksum")
    if not (
        label in (0, 1) and 0 <= weight <= (MAX_WEIGHT if size else 0) and 0 <= time <= MAX_TIME
    ):
        raise Damaged("an entry is malformed")
    if row is None:
        if size:
            raise Damaged("an entry has lost its row")
    elif type(row) is not bytes or len(row) != size or of_row != row_checksum(digest, label, row):
        raise Damaged("a row fails its checksum")
    return Entry(digest, label, weight, time, tokenizer, row, parts)


def pack_step(messages):
    """The step of some messages: each one's digest, later entry and earlier entry."""
    cdef Entry new, old
    pieces, pack_head = [], HEAD.pack
    for digest, new, old in messages:
        label, time = GONE if new is None else (new.label, new.time)
        pieces.append(pack_head(digest, label, time, old is not None))
        if old is not None:
            size = -1 if old.packed is None else old.size
            fields = old.label, old.weight, old.time, old.tokenizer, old.window_mask, size
            pieces += EARLIER.pack(*fields), old.packed or b""
    return b"".join(pieces)


def unpack_step(bytes data not None, start=0):
    """What `pack_step` was given, but with only the label and the time of each later entry."""
    messages = []
    while start < len(data):
        digest, label, learned, was_known = HEAD.unpack_from(data, start)
        start += HEAD.size
        old = None
        if was_known:
            was, weight, then, tokenizer, parts, size = EARLIER.unpack_from(data, start)
            start += EARLIER.size
            row = None if size < 0 else data[start:start + size]
            start += max(size, 0)
            old = Entry(digest, was, weight, then, tokenizer, row, parts)
        messages.append((digest, (label, learned), old))
    return messages
