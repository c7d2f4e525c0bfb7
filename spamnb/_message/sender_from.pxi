# Part of sender.pyx: the addresses in a From field. Encoded words are never decoded here:
# they belong to display names, and cannot spell an address.

cdef enum:
    MAX_FROM_BYTES = 4096  # that are read; a longer field never has a sole address


cdef struct Mailboxes:
    Span value
    uint8_t mask[MAX_FROM_BYTES]  # `value` with spaces for comments, and _ for other free text
    int size
    int place  # of the next address
    int mailbox_end
    bint has_brackets  # the mailbox at `place` has
    bint is_whole  # all was read, and all that opened was closed


cdef const uint8_t* encoded_word_end(Span text) noexcept nogil:
    """The end of the `=?charset?q?text?=` that `text` begins with, else `text.start`."""
    cdef const uint8_t* p = find(span(text.start + 2, first(text, 80).end), b"?")
    if not (starts(span(p, text.end), "?q?") or starts(span(p, text.end), "?b?")):
        return text.start
    p = find(span(p + 3, text.end), b"?")
    return p + 2 if starts(span(p, text.end), "?=") else text.start


cdef void open_mailboxes(Span value, Mailboxes* field) noexcept nogil:
    cdef Span text = first(value, MAX_FROM_BYTES)
    cdef const uint8_t* end
    cdef int i = 0, size = length(text)
    cdef uint8_t c
    field.value, field.size, field.place, field.mailbox_end = text, size, 0, 0
    field.is_whole = length(text) == length(value)
    while i < size:
        c, end = text.start[i], text.start + i
        if c == b"(" or c == b'"':
            end = free_text_end(span(end, text.end))
        elif c == b"=" and starts(span(end, text.end), "=?"):
            end = encoded_word_end(span(end, text.end))
        if end == NULL:  # nothing is known to be a name, so all of it may be addresses
            for i in range(size):
                field.mask[i] = max(text.start[i], <uint8_t>32)
            field.is_whole = False
            return
        if end == text.start + i:
            field.mask[i] = max(c, <uint8_t>32)
            i += 1
        else:
            memset(field.mask + i, 32 if c == b"(" else 95, end - text.start - i)
            i = end - text.start


cdef inline Span masked(const Mailboxes* field, int start, int end) noexcept nogil:
    return span(field.mask + start, field.mask + end)


cdef inline Span unmasked(const Mailboxes* field, Span part) noexcept nogil:
    cdef const uint8_t* start = field.value.start + (part.start - field.mask)
    return span(start, start + length(part))


cdef inline const uint8_t* find_any(Span text, const char* wanted) noexcept nogil:
    """The first NUL or one of the `wanted` signs, or the end. They must be below 64."""
    cdef uint64_t signs = 1
    cdef size_t i
    for i in range(strlen(wanted)):
        signs |= 1ULL << wanted[i]
    while text.start < text.end and not (text.start[0] < 64 and signs >> text.start[0] & 1):
        text.start += 1
    return text.start


cdef bint next_address(Mailboxes* field, Span* address) noexcept nogil:
    """Of each mailbox, what stands in angle brackets, or else its bare addresses; in the mask."""
    cdef Span rest
    while field.place < field.size:
        if field.place >= field.mailbox_end:
            rest = masked(field, field.place, field.size)
            rest.end = find_any(rest, ",;")
            field.mailbox_end, field.has_brackets = rest.end - field.mask, has(rest, b"<")
        rest = masked(field, field.place, field.mailbox_end)
        if field.has_brackets:
            rest.start = min(find(rest, b"<") + 1, rest.end)
        rest.end = find_any(rest, "<>" if field.has_brackets else " :")
        field.place = rest.end - field.mask
        field.place += field.place == field.mailbox_end or not field.has_brackets
        if has(rest, b"@"):
            address[0] = strip(rest)
            return True
    return False


cdef bint sole_address(const Mailboxes* field, Span* address) noexcept nogil:
    """The field's address, in the mask, if it is well-formed and has no other."""
    cdef Span whole = strip(masked(field, 0, field.size))
    cdef Span name = span(whole.start, find(whole, b"<"))
    cdef const uint8_t* p
    if name.end < whole.end:
        # A display name may hold a stray comma or @, but with both it could be a second address.
        if whole.end[-1] != b">" or has(name, b">"):
            return False
        if has(name, b"@") and find_any(name, ",;:") < name.end:
            return False
        whole = strip(span(name.end + 1, whole.end - 1))
    p = find(whole, b"@")
    if not (field.is_whole and whole.start < p < whole.end - 1):
        return False
    if has(span(p + 1, whole.end), b"@") or find_any(whole, "<>,;") < whole.end:
        return False
    p = find(whole, b" ")
    while p < whole.end:  # spaces are allowed only around its dots and its @
        if p[-1] not in b".@" and strip(span(p, whole.end)).start[0] not in b".@":
            return False
        p = find(strip(span(p, whole.end)), b" ")
    address[0] = whole
    return True


cdef Span first_address(Span value) noexcept nogil:
    """The first address of a field such as From or Reply-To, as it is written. It may be empty."""
    cdef Mailboxes field
    cdef Span address
    open_mailboxes(value, &field)
    return unmasked(&field, address) if next_address(&field, &address) else first(value, 0)


cdef void read_from(Span value, Sender* sender) noexcept nogil:
    cdef Mailboxes field
    cdef Span found, text
    cdef size_t i, size = 0
    open_mailboxes(value, &field)
    sender.is_sole = sole_address(&field, &found)
    if not (sender.is_sole or next_address(&field, &found)):
        found = strip(masked(&field, 0, field.size))  # such as `root`
    text = unmasked(&field, found)
    for i in range(min(length(found), <size_t>MAX_ADDRESS_BYTES)):
        sender.room[size] = lower(text.start[i])
        size += found.start[i] != b" " and text.start[i] != b'"'
    sender.is_sole &= length(found) <= MAX_ADDRESS_BYTES
    size -= size > 0 and sender.room[size - 1] == b"."
    sender.address = span(sender.room, sender.room + size)
    sender.domain = domain_of(sender.address) if has(sender.address, b"@") else first(value, 0)
    text = masked(&field, 0, field.size)
    if has(text, b"<"):
        sender.name = strip(unmasked(&field, span(text.start, find(text, b"<"))))


cdef Span read_list_id(Span value) noexcept nogil:
    """What stands in the last angle brackets, or else all of it."""
    cdef Mailboxes field
    open_mailboxes(value, &field)
    cdef Span name = after_last(masked(&field, 0, field.size), b"<")
    return first(unmasked(&field, strip(span(name.start, find(name, b">")))), MAX_ADDRESS_BYTES)


cdef str address_text(const Mailboxes* field, Span address):
    """With a space for each comment in it."""
    cdef const uint8_t* text = unmasked(field, address).start
    kept = bytes([32 if address.start[i] == 32 else text[i] for i in range(length(address))])
    return kept.decode("utf-8", "replace")
