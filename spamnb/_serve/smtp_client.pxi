# Part of packets.pyx: what a mail server tells of its SMTP client, as fields for `sender.pyx`.

cdef enum:
    NAME_BYTES = 255
    LOGIN_BYTES = 320

cdef bytes UNKNOWN = b"unknown"


cdef bytes host_name(Span text):
    """A name or an address, without the signs that Postfix replaces in a Received field."""
    cdef uint8_t name[<int>NAME_BYTES]
    cdef size_t i
    text = first(text, NAME_BYTES)
    text = take_text(&text)
    for i in range(length(text)):
        name[i] = text.start[i]
        if not 32 < name[i] < 127 or name[i] in b'<>()\\";@':
            name[i] = b"?"
    return name[:length(text)] if length(text) else UNKNOWN


@cython.final
cdef class SmtpClient:
    """The mail server adds its Received field only later, so these fields stand in for that."""

    cdef bytes greeting, address, server
    cdef readonly bytes login

    def __cinit__(self):
        self.greeting = self.address = self.server = UNKNOWN
        self.login = b""

    cdef int connect(self, Span data) except -1:
        """The data has the host's name, a letter for the family, a port and the address."""
        self.greeting, self.address, self.login = host_name(take_text(&data)), UNKNOWN, b""
        if length(data) > 3 and data.start[0] in b"46":
            self.address = host_name(span(data.start + 3, data.end))
        return 0

    cdef int log_in(self, Span login) except -1:
        cdef bint is_word = length(login) <= LOGIN_BYTES
        cdef size_t i
        for i in range(length(login)):
            is_word &= login.start[i] > 32 and login.start[i] != 127
        self.login = to_bytes(login) if is_word else b""
        return 0

    cpdef bytes login_field(self):
        return b"X-Spamnb-Login: " + self.login

    cdef bytes fields(self):
        """For the top of the header that is judged. They give no tokens."""
        hop = b"X-Spamnb-Client: from %s ([%s]) by %s\r\n"
        hop %= self.greeting, self.address, self.server
        return self.login_field() + b"\r\n" + hop if self.login else hop
