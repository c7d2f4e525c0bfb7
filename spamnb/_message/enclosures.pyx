"""Cut out the messages that a message encloses, byte for byte."""

from libc.stdlib cimport free

from spamnb._base.bytes cimport Buffer, Span, borrow, contents, equals, length, span, to_bytes
from spamnb._message.headers cimport decode_parameter, has_header, parameter, skip_envelope
from spamnb._message.mime cimport Part, Walk, holds_message, next_part, start_walk
from spamnb._message.transfer cimport decode_base64, decode_escapes


cdef Span whole_body(Walk* walk, const Part* part) noexcept nogil:
    """Where the walk is about to enter a message, take all of that as one leaf instead."""
    cdef Part leaf
    cdef bint is_digest
    cdef int level = walk.depth - 1
    if not walk.at_message:
        return part.body
    if level < 0:
        walk.finished = True
        return walk.rest
    is_digest, walk.levels[level].is_digest = walk.levels[level].is_digest, False
    walk.rest.start, walk.at_message = part.header.end, False  # reads as a part without a header
    if not next_part(walk, &leaf):
        leaf.body = span(walk.rest.start, walk.rest.start)
    walk.levels[level].is_digest = is_digest
    return leaf.body


cdef bytes decoded(Span body, Span encoding):
    cdef Buffer out = Buffer(NULL, 0, 0)
    try:
        if equals(encoding, "base64"):
            decode_base64(body, &out)
        elif equals(encoding, "quoted-printable"):
            decode_escapes(body, b"=", &out)
        else:
            return to_bytes(body)
        return to_bytes(contents(&out))
    finally:
        free(out.data)


cdef bint is_named_eml(const Part* part) except -1:
    cdef Buffer name = Buffer(NULL, 0, 0)
    try:
        decode_parameter(part.disposition, "filename", &name)
        if name.size == 0:
            decode_parameter(part.content_type, "name", &name)
        return to_bytes(contents(&name)).lower().endswith(b".eml")
    finally:
        free(name.data)


cdef bint is_original(const Part* part) noexcept nogil:
    return equals(parameter(part.content_type, "x-spam-type"), "original")


def attached(bytes raw not None):
    """The messages that are attached to this one, but not those that are attached to them."""
    cdef Walk walk
    cdef Part part
    cdef Span body
    messages = []
    start_walk(&walk, borrow(raw))
    while next_part(&walk, &part):
        if holds_message(&part) or is_original(&part) or is_named_eml(&part):
            body = whole_body(&walk, &part)
            if body.start <= part.header.start < part.header.end:
                continue  # a header that begins with prose and never ends is also the body
            message = decoded(body, part.encoding)
            if has_header(skip_envelope(borrow(message))):
                messages.append(message)
    return messages


def reported(bytes raw not None):
    """The original, if this has the shape of a SpamAssassin report: one text, then that."""
    cdef Walk walk
    cdef Part part
    cdef Span body
    start_walk(&walk, borrow(raw))
    if not (
        next_part(&walk, &part) and equals(part.type, "multipart/mixed")
        and next_part(&walk, &part) and equals(part.type, "text/plain")
        and next_part(&walk, &part) and is_original(&part)
    ):
        return None
    body = whole_body(&walk, &part)
    return decoded(body, part.encoding) if walk.finished and length(body) else None
