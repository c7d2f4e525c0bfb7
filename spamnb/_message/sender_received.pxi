# Part of sender.pyx: what a Received field says of the client that handed the message over.

cdef extern from "<arpa/inet.h>" nogil:
    enum: AF_INET, AF_INET6
    int inet_pton(int family, const char* text, void* address)

cdef extern from "sixteen.h" nogil:
    uint64_t ends_of_clause_words(const uint8_t* p)
    int lowest_bit "__builtin_ctzll" (uint64_t)

cdef enum:
    MAX_RECEIVED_BYTES = 2048  # that are read


cdef inline bint has_digit_or_colon(Span word) noexcept nogil:
    while word.start < word.end and not b"0" <= word.start[0] <= b":":
        word.start += 1
    return word.start < word.end


cdef int read_address(Span word, Network* network) noexcept nogil:
    """The kind of client that `192.0.2.1`, `ann@host[IPv6:2001:db8::1]:25` or the like is."""
    cdef char text[48]
    cdef uint8_t whole[16]
    cdef const uint8_t* ip = whole
    if not has_digit_or_colon(word):  # as most words of the field
        return NO_CLIENT
    word = after_last(after_last(word, b"@"), b"[")
    word.start += 5 * starts(word, "ipv6:")
    word.end = find(span(word.start, find(word, b"]")), b"%")
    if find(word, b".") < find(word, b":"):
        word.end = find(word, b":")
    if not 2 <= length(word) < sizeof(text):
        return NO_CLIENT
    if word.start[0] != b":" and hex_digit(word.start[0]) < 0:
        return NO_CLIENT
    memcpy(text, word.start, length(word))
    text[length(word)] = 0
    if inet_pton(AF_INET, text, whole) != 1:
        if inet_pton(AF_INET6, text, whole) != 1:
            return NO_CLIENT
        if memcmp(whole, b"\0\0\0\0\0\0\0\0\0\0\xff\xff", 12):
            network.size = 6
            memcpy(network.prefix, ip, 6)
            return LOOPBACK if ip[0] == 0 else PRIVATE if is_private_6(ip) else PUBLIC
        ip += 12
    network.size = 2
    memcpy(network.prefix, ip, 2)
    return LOOPBACK if ip[0] in (0, 127) else PRIVATE if is_private_4(ip) else PUBLIC


cdef inline bint is_private_4(const uint8_t* ip) noexcept nogil:
    return (
        ip[0] == 10 or (ip[0] == 172 and ip[1] >> 4 == 1) or (ip[0] == 192 and ip[1] == 168)
        or (ip[0] == 169 and ip[1] == 254) or (ip[0] == 100 and ip[1] >> 6 == 1)
    )


cdef inline bint is_private_6(const uint8_t* ip) noexcept nogil:
    """Microsoft 365 passes mail among its own servers in 2603:1080::/25."""
    return ip[0] >= 0xFC or (memcmp(ip, b"\x26\x03\x10", 3) == 0 and ip[3] >= 0x80)


cdef inline const uint8_t* clause_word_end(Span text) noexcept nogil:
    while length(text) >= 16:
        if ends_of_clause_words(text.start):
            return text.start + lowest_bit(ends_of_clause_words(text.start))
        text.start += 16
    while text.start < text.end and not is_space(text.start[0]) and text.start[0] not in b"();":
        text.start += 1
    return text.start


cdef inline Span take_clause_word(Span* rest, int* depth) noexcept nogil:
    """`depth` counts the comments that are open."""
    cdef const uint8_t* start = rest.start
    while start < rest.end and (is_space(start[0]) or start[0] in b"()"):
        depth[0] = max(0, depth[0] + (start[0] == b"(") - (start[0] == b")"))
        start += 1
    rest.start = clause_word_end(span(start, rest.end))
    return span(start, rest.start)


cdef Hop read_hop(Span value) noexcept nogil:
    """The client chose its greeting, which may look like an address: the server's word counts."""
    cdef Span rest = first(value, MAX_RECEIVED_BYTES), word
    cdef Hop hop
    cdef int depth = 0, client
    cdef bint is_settled = False
    hop.client, hop.is_delivery = NO_CLIENT, False
    hop.name = hop.by = first(value, 0)
    word = take_clause_word(&rest, &depth)
    if equals(word, "from") and not depth:
        rest = strip(rest)
        if not starts(rest, "("):
            while rest.start < rest.end and not is_space(rest.start[0]):
                rest.start += 1
            hop.name = strip(span(word.end, rest.start))
            hop.client = read_address(hop.name, &hop.network)
        word = take_clause_word(&rest, &depth)
        while length(word) and (depth or not equals(word, "by")):
            if depth and (has(word, b"=") or one_of(word, "helo ehlo ")):
                rest.start = find(rest, b")")
            elif not is_settled:
                client = read_address(word, &hop.network)
                if client != NO_CLIENT:
                    hop.client = client
                    is_settled = has(word, b"[") or starts(rest, ")")
            word = take_clause_word(&rest, &depth)
    if not equals(word, "by"):
        return hop
    word = hop.by = take_clause_word(&rest, &depth)
    while length(word) and (depth or not one_of(word, "with id for ")):
        word = take_clause_word(&rest, &depth)
    if equals(word, "with"):
        if one_of(take_clause_word(&rest, &depth), "lmtp* utf8lmtp* imap* pop* "):
            hop.client, hop.is_delivery = NO_CLIENT, True
    return hop
