"""What makes two files the same message. Digests are stored, so this is frozen.

So is all that it calls. To a digest the header ends at the first line that is no field.
"""

from cpython.buffer cimport PyBUF_READ
from cpython.memoryview cimport PyMemoryView_FromMemory
from libc.stdint cimport uint8_t

from spamnb._base.batch cimport Batch
from spamnb._base.bytes cimport (
    Buffer, Span, append, borrow, equals, find, first, is_space, length, literal, lower, reserve,
    span, starts, strip, to_bytes,
)
from spamnb._message.headers cimport Field, next_field, opens_with_header, skip_envelope

cdef enum:
    FIELDS = 6
    MAX_FIELD_BYTES = 16 * 1024
    MAX_BODY_BYTES = 16 * 1024 * 1024


cdef inline int place_of(Span name) noexcept nogil:
    """Which of the FIELDS it is, or -1."""
    return (
        0 if equals(name, "subject") else 1 if equals(name, "from") else 2 if equals(name, "to")
        else 3 if equals(name, "cc") else 4 if equals(name, "date")
        else 5 if equals(name, "message-id") else -1
    )


cdef int append_field(Span value, Buffer* out) except -1 nogil:
    """Append a field's value without white space, which folding changes."""
    cdef uint8_t* to = reserve(out, MAX_FIELD_BYTES)
    cdef size_t size = 0, i
    cdef Span some
    cdef uint8_t c
    while length(some := first(value, MAX_FIELD_BYTES - size)):
        for i in range(length(some)):
            to[size] = c = some.start[i]
            size += not is_space(c)
        value.start = some.end
    out.size += size
    return append(out, literal("\n"))


cdef int append_body(Span body, Buffer* out) except -1 nogil:
    """Append the body without blank lines, space around lines, or an mbox's quoting of `From `."""
    cdef size_t limit = out.size + MAX_BODY_BYTES
    cdef Span line, unquoted
    reserve(out, min(length(body), <size_t>MAX_BODY_BYTES) + 1)
    while body.start < body.end and out.size < limit:
        line = span(body.start, find(body, 10))
        body.start = line.end + (line.end < body.end)
        line = strip(line)
        if line.start == line.end:
            continue
        unquoted = line
        while unquoted.start < line.end and unquoted.start[0] == b">":
            unquoted.start += 1
        if unquoted.start > line.start and starts(unquoted, "from"):
            line = unquoted
        append(out, first(line, limit - out.size))
        append(out, literal("\n"))
    out.size = min(out.size, limit)
    return 0


cdef bint may_be_tagged(Span subject) noexcept nogil:
    """Whether it may hold an encoded word or a tag. Most do not, and need no GIL."""
    while subject.start < subject.end:
        if lower(subject.start[0]) in b"=sjupbv" and (
            starts(subject, "=?") or starts(subject, "spam") or starts(subject, "junk")
            or starts(subject, "unsure") or starts(subject, "phishing") or starts(subject, "bulk")
            or starts(subject, "virus")
        ):
            return True
        subject.start += 1
    return False


cdef int append_subject(Span value, Buffer* out) except -1 with gil:
    from spamnb._message.digest_subject import plain_subject

    cdef bytes subject = plain_subject(to_bytes(value))
    return append_field(borrow(subject), out)


cdef int append_identity(Span message, Buffer* out) except -1 nogil:
    cdef Span values[FIELDS]
    cdef Field field
    cdef int i
    for i in range(FIELDS):
        values[i] = literal("")
    message = skip_envelope(message)
    if opens_with_header(message):
        while next_field(&message, &field):
            i = place_of(field.name)
            if i >= 0 and length(values[i]) == 0:
                values[i] = field.value
    values[0] = first(values[0], MAX_FIELD_BYTES)
    for i in range(FIELDS):
        if i == 0 and may_be_tagged(values[0]):
            append_subject(values[0], out)
        else:
            append_field(values[i], out)
    return append_body(message, out)


def digests(messages):
    """For each message, 16 bytes of the SHA-256 of a fixed list of fields and the body."""
    from hashlib import sha256

    cdef Batch batch = Batch(messages)
    cdef Py_ssize_t i
    with nogil:
        for i in range(batch.count):
            append_identity(batch.inputs[i], &batch.out)
            batch.ends[i] = batch.out.size
    cdef size_t start = 0
    found = []
    for i in range(batch.count):
        view = PyMemoryView_FromMemory(
            <char*>batch.out.data + start, batch.ends[i] - start, PyBUF_READ
        )
        found.append(sha256(view).digest()[:16])
        start = batch.ends[i]
    return found
