"""Read a mail server's side of the milter protocol. A packet is a size, a command and data."""

cimport cython
from libc.stdint cimport uint8_t, uint32_t
from libc.stdlib cimport free
from libc.string cimport memcmp

from spamnb._base.bytes cimport (
    Buffer, Span, append, borrow, contents, equals, find, first, length, literal, span, starts,
    to_bytes,
)

include "smtp_client.pxi"

cdef enum:
    MOST_BYTES = 1 << 20  # a piece of the body has 64 kB, and Postfix cuts a field at 100 kB
    MOST_FORGED = 10_000  # Postfix searches the whole header for each field that it is to remove
    MOST_RECIPIENTS = 1000
    TEXT_BYTES = 1000  # no address or queue id is longer than a line of SMTP
    NEWEST_VERSION = 6
    EDITS = 0x01 | 0x10  # SMFIF_ADDHDRS and SMFIF_CHGHDRS

MAX_PACKET_BYTES, MAX_FORGED, MAX_RECIPIENTS = MOST_BYTES, MOST_FORGED, MOST_RECIPIENTS
VERSION = NEWEST_VERSION

# For each step that is answered with "continue", the SMFIP_NR flag that spares it the answer.
cdef uint32_t STEPS[256]
cdef uint32_t ALL_STEPS = 0
for step, flag in zip(
    b"CHMRTULNB", (0x1000, 0x2000, 0x4000, 0x8000, 0x10000, 0x20000, 0x80, 0x40000, 0x80000)
):
    STEPS[step] = flag
    ALL_STEPS |= STEPS[step]


class BadPacket(Exception):
    """The connection cannot go on. The text quotes no client."""


cpdef bytes packet(bytes command, bytes data=b""):
    return number_bytes(len(data) + 1) + command + data


cdef bytes CONTINUE = packet(b"c")


cdef bytes number_bytes(uint32_t number):
    cdef uint8_t[4] digits = [number >> 24, number >> 16 & 255, number >> 8 & 255, number & 255]
    return digits[:4]


cdef inline uint32_t number_at(const uint8_t* p) noexcept:
    return <uint32_t>p[0] << 24 | p[1] << 16 | p[2] << 8 | p[3]


cdef inline Span take_text(Span* rest) noexcept:
    """Take what stands before the next NUL, and that."""
    cdef Span text = span(rest.start, find(rest[0], 0))
    rest.start = text.end + (text.end < rest.end)
    return text


cdef inline bint is_exactly(Span text, const char* word) noexcept:
    return equals(text, word) and memcmp(text.start, word, length(text)) == 0


cdef str decoded(Span text):
    text = first(text, TEXT_BYTES)
    return to_bytes(take_text(&text)).decode("utf-8", "surrogateescape")


cdef int append_lines(Span text, Buffer* out) except -1:
    """End each line with CRLF, as the body's are. Those of a folded field come with LF.

    A stray CR ends no line for the mail server, so it must not end the header for us.
    """
    cdef Span line
    cdef uint8_t* stray
    while text.start < text.end:
        line = span(text.start, find(text, 10))
        text.start = line.end + (line.end < text.end)
        line.end -= length(line) > 0 and line.end[-1] == 13
        append(out, line)
        line = span(out.data + out.size - length(line), out.data + out.size)
        while (stray := <uint8_t*>find(line, 13)) < line.end:
            stray[0], line.start = 32, stray
        append(out, literal("\r\n"))
    return 0


def field_packets(list fields not None, int version):
    """Add the fields at the top, where `filter` puts them. Older versions may only append."""
    cdef bytes command = b"h" if version < NEWEST_VERSION else b"i"
    cdef bytes place = b"" if version < NEWEST_VERSION else number_bytes(0)
    packets = []
    for field in fields if version < NEWEST_VERSION else fields[::-1]:
        name, _, value = (<bytes?>field).partition(b": ")
        packets.append(packet(command, b"".join((place, name, b"\0", value, b"\0"))))
    return b"".join(packets)


@cython.final
cdef class Session:
    """One connection of a mail server, and what it has said of the current message."""

    cdef bytearray received
    cdef readonly int version  # 0 before the negotiation
    cdef uint32_t flags
    cdef readonly SmtpClient client
    cdef readonly str queue_id
    cdef readonly list recipients
    cdef dict forged  # how many fields of each name are to be removed
    cdef readonly size_t forgeries
    cdef bint has_content, has_body
    cdef uint8_t last  # the command at which `read` stopped

    def __cinit__(self):
        self.received, self.client = bytearray(), SmtpClient()
        self.start_mail()

    cdef int start_mail(self) except -1:
        self.recipients, self.forged, self.forgeries = [], {}, 0
        self.has_content = self.has_body = False
        return 0

    def add(self, bytes piece not None):
        self.received += piece

    @property
    def has_unread(self):
        return len(self.received) > 0

    def read(self):
        """Take the whole packets, up to one that begins or ends a message. None if there is none.

        Return the last command, what they add to the message, and the replies that are due.
        """
        cdef const uint8_t* start = self.received
        cdef Span rest = span(start, start + len(self.received)), data
        cdef Buffer content = Buffer(NULL, 0, 0), field = content, replies = content
        cdef size_t size
        cdef uint8_t command = 0
        if self.last in b"EAK":  # the end, an abort, or a new SMTP client
            self.start_mail()
            self.queue_id = None
            self.client = SmtpClient() if self.last == b"K" else self.client
        try:
            while length(rest) >= 5 and command not in b"MEAKQ":
                size = number_at(rest.start)
                if not command and not 0 < size <= MOST_BYTES:
                    raise BadPacket(f"a packet is empty, or over {MAX_PACKET_BYTES} bytes")
                if not 0 < size <= min(<size_t>MOST_BYTES, length(rest) - 4):
                    break
                if self.version and not (STEPS[rest.start[4]] or rest.start[4] in b"DEAKQ"):
                    if command:
                        break
                    raise BadPacket("a packet has an unknown command")
                command, data = rest.start[4], span(rest.start + 5, rest.start + 4 + size)
                rest.start = data.end
                if not self.version:
                    reply = self.negotiate(command, data)
                    append(&replies, borrow(reply))
                    continue
                self.take(command, data, &content, &field)
                if STEPS[command] & ~self.flags:
                    append(&replies, borrow(CONTINUE))
            self.last = command
            if not command:
                return None
            del self.received[:rest.start - start]
            return chr(command), to_bytes(contents(&content)), to_bytes(contents(&replies))
        finally:
            free(content.data)
            free(field.data)
            free(replies.data)

    cdef bytes negotiate(self, uint8_t command, Span data):
        """Take the version, and the flags for the steps that need no reply."""
        if command != b"O" or length(data) < 12:
            raise BadPacket("the first packet is not the negotiation")
        if number_at(data.start) < 2 or number_at(data.start + 4) & EDITS != EDITS:
            raise BadPacket("the client lets no milter add and remove header fields")
        self.version = min(number_at(data.start), <uint32_t>NEWEST_VERSION)
        self.flags = number_at(data.start + 8) & ALL_STEPS
        offer = number_bytes(self.version) + number_bytes(EDITS) + number_bytes(self.flags)
        return packet(b"O", offer)

    cdef int take(self, uint8_t command, Span data, Buffer* content, Buffer* field) except -1:
        if command == b"L":
            self.add_field(data, content, field)
        elif command in b"BE":
            append(content, literal("" if self.has_body else "\r\n"))
            append(content, data)
            self.has_content = self.has_body = True
        elif command == b"D":
            if length(data) and data.start[0] != b"L":  # Postfix repeats macros for each field
                self.add_macros(data.start[0], span(data.start + 1, data.end))
        elif command == b"M":  # the queue id stays, since a command's macros come before it
            self.start_mail()
        elif command == b"R" and len(self.recipients) <= MOST_RECIPIENTS:
            self.recipients.append(decoded(data).removeprefix("<").removesuffix(">"))
        elif command == b"C":
            self.client.connect(data)
        elif command == b"H":
            self.client.greeting = host_name(data)
        return 0

    cdef int add_macros(self, uint8_t command, Span rest) except -1:
        """A name of one letter may come with braces or without."""
        cdef Span name, value, login = literal("")
        while rest.start < rest.end:
            name, value = take_text(&rest), take_text(&rest)
            if length(value) and (is_exactly(name, "i") or is_exactly(name, "{i}")):
                self.queue_id = decoded(value)
            elif length(value) and (is_exactly(name, "j") or is_exactly(name, "{j}")):
                self.client.server = host_name(value)
            elif is_exactly(name, "{auth_authen}"):
                login = value
        if command == b"M":
            self.client.log_in(login)
        return 0

    cdef int add_field(self, Span data, Buffer* content, Buffer* field) except -1:
        """The data has a name and a value, each ended by a NUL. Any other NUL is dropped."""
        cdef Span name = take_text(&data)
        if not self.has_content:
            self.has_content = True
            fields = self.client.fields()
            append(content, borrow(fields))
        field.size = 0
        append(field, name)
        append(field, literal(": "))
        while data.start < data.end:
            append(field, take_text(&data))
        append(field, literal("\n"))
        append_lines(contents(field), content)
        while length(name) and name.end[-1] in b" \t":
            name.end -= 1
        if starts(name, "x-spam-") or starts(name, "x-spamnb-") or equals(name, "x-spamnb"):
            self.forgeries += 1 + length(name) // 100  # long names must not fill the memory
            if self.forgeries <= MOST_FORGED:
                key = to_bytes(name).lower()
                self.forged[key] = self.forged.get(key, 0) + 1
        return 0

    def removals(self):
        """The last goes first: Postfix renumbers the fields that remain, and Sendmail does not."""
        return b"".join([
            packet(b"m", number_bytes(number) + name + b"\0\0")
            for name, count in self.forged.items()
            for number in range(count, 0, -1)
        ])
