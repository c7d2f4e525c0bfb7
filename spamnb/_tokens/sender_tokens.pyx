"""The tokens of scheme 2 that say who sent a message: each name, tied to each proof of it."""

from libc.stdint cimport uint8_t, uint64_t
from libc.stdio cimport snprintf
from libc.string cimport memmove

from spamnb._base.bytes cimport (
    Span, append, equals, find, first, hash_lower, is_digit, length, literal, span, starts,
    strip,
)
from spamnb._base.layout cimport (
    ADDRESS, ANYWHERE, DOMAIN_IDENTITY, HEADER, IDENTITY, LIST, LIST_IDENTITY, SUBJECT, WITNESSES,
)
from spamnb._message.headers cimport Field, FieldList
from spamnb._message.sender cimport (
    BY_LOGIN, BY_NETWORK, BY_RESULTS, Network, Results, base_domain, find_sender, is_within,
)
from spamnb._tokens.words cimport Tokens, add_token, add_words


cdef inline uint64_t mixed(uint64_t salt, uint64_t more) noexcept nogil:
    salt = (salt + more + 1) * 0x9E3779B97F4A7C15ULL
    return salt ^ salt >> 32


cdef uint64_t shape_of(Span message_id) noexcept nogil:
    """Its domain, and the dots, dashes and dollar signs before that."""
    cdef const uint8_t* at = find(message_id, b"@")
    cdef Span domain = span(at, find(span(at, message_id.end), b">"))
    cdef uint64_t shape = hash_lower(base_domain(domain))
    cdef size_t i
    for i in range(<size_t>(at - message_id.start)):
        if message_id.start[i] in b".-$":
            shape = mixed(shape, message_id.start[i])
    return shape


cdef int add_salted(Tokens* tokens, const char* kind, Span text, uint64_t salt) except -1 nogil:
    tokens.salt += salt
    add_token(tokens, literal(kind), text)
    tokens.salt -= salt
    return 0


cdef int add_routed(Tokens* tokens, Span name, const Network* networks, int count) except -1 nogil:
    cdef uint64_t salt = 0
    cdef int i, j
    for i in range(count):
        for j in range(networks[i].size):
            salt = mixed(salt, networks[i].prefix[j] | networks[i].size << 8)
    return add_salted(tokens, "network", name, salt)


cdef int add_passed(Tokens* tokens, Span name, const Results* results, Span by) except -1 nogil:
    """The server's name counts without its digits, so that mx1 and mx2 are one.

    So does the place of its field, since a forger's lies lower. A milter tries both places.
    """
    cdef uint64_t salt = hash_lower(by)
    cdef size_t i
    cdef int hops
    for i in range(length(results.server)):
        if not is_digit(results.server.start[i]):
            salt = mixed(salt, results.server.start[i] | 32)
    for hops in range(results.hops - results.is_unplaced, results.hops + 1):
        add_salted(tokens, "passed", name, mixed(salt, hops))
    return 0


cdef int add_name(Span name, const char* kind, Tokens* carried, Tokens* scored) except -1 nogil:
    """Its id of revision 2 is only carried, so that what older rows counted stays apart."""
    add_token(carried, literal(kind), name)
    add_salted(carried, kind, name, 1)
    return add_salted(scored, kind, name, 1)


cdef int add_pair(Tokens* tokens, const char* kind, const char* words) except -1 nogil:
    """Only the id of the pair, which comes after those of its two words."""
    cdef size_t start = tokens.ids.size
    cdef bint named = tokens.named
    tokens.named = False
    add_words(tokens, literal(kind), literal(words), 2, True)
    memmove(tokens.ids.data + start, tokens.ids.data + start + 8, 4)
    tokens.ids.size, tokens.named = start + 4, named
    return append(&tokens.names, literal("\n")) if named else 0


cdef class SenderTokens:
    """Adds to `head`, which has the tokens of each field of `_base/layout.pxd` by its number."""

    def __cinit__(self, bytes authserv_id not None):
        self.authserv_id = authserv_id
        self.server_names = authserv_id

    cdef void start(self, FieldList header) noexcept nogil:
        """Begin a message, before any of its fields."""
        find_sender(header, self.server_names, &self.found)
        self.habits = self.list_habits = 0

    cdef void add_field(self, const Field* field) noexcept nogil:
        """Note the habits that one of the message's own header fields shows."""
        if equals(field.name, "message-id"):
            self.habits += shape_of(first(strip(field.value), 200))
        elif equals(field.name, "x-mailer") or equals(field.name, "user-agent"):
            self.habits += hash_lower(first(strip(field.value), 4))
        elif equals(field.name, "list-id"):
            self.list_habits |= hash_lower(first(strip(field.value), 20)) >> 16
        elif equals(field.name, "errors-to") or equals(field.name, "x-beenthere"):
            self.list_habits |= 1ULL << 48 + length(field.name)

    cdef bint is_claim(self, Span name) noexcept nogil:
        """Whether a header field names the sender or the list, in words that anyone can copy."""
        return (
            starts(name, "list-") or equals(name, "from") or equals(name, "received")
            or equals(name, "return-path") or equals(name, "reply-to") or equals(name, "sender")
            or equals(name, "errors-to") or equals(name, "mailing-list")
            or equals(name, "x-beenthere") or equals(name, "x-sender") or equals(name, "x-loop")
            or equals(name, "x-mailing-list") or equals(name, "x-mailman-version")
        )

    cdef bint is_local(self) noexcept nogil:
        """Whether no server has left a word on the message, so that it never came from outside."""
        return self.found.proof == BY_NETWORK and not self.found.network_count

    cdef int add_proofs(self, Tokens* tokens, Span name) except -1 nogil:
        """DKIM and DMARC prove a name apart, since a server may remove forgeries of only one."""
        cdef const Results* results = &self.found.results
        if self.found.proof == BY_NETWORK:
            add_routed(tokens, name, self.found.networks, self.found.network_count)
        elif self.found.proof == BY_LOGIN:
            add_token(tokens, literal("login"), name)
        elif self.found.proof == BY_RESULTS:
            if results.by_dmarc:
                add_passed(tokens, name, results, literal("dmarc"))
            if results.by_dkim:
                add_passed(tokens, name, results, literal("dkim"))
        return 0

    cdef int add_list_proofs(self, Tokens* tokens) except -1 nogil:
        """A list is known by who signs for it and, unless that is the list itself, by its route."""
        cdef Span name = self.found.list_id
        cdef const Results* results = &self.found.results
        if length(results.signer):
            add_passed(tokens, name, results, results.signer)
        elif self.found.proof == BY_RESULTS:
            add_passed(tokens, name, results, self.found.domain)
        if not is_within(name, results.signer):
            add_routed(tokens, name, self.found.networks, self.found.list_network_count)
        return 0

    cdef int add_witnesses(self, Tokens* tokens) except -1 nogil:
        """The pairs of words that a row of revision 2 has, if its mail came as this one did."""
        cdef char text[16]
        cdef const uint8_t* ip = self.found.networks[0].prefix
        cdef const Results* results = &self.found.results
        if not self.found.network_count:
            return 0
        if self.found.networks[0].size == 2:
            snprintf(text, sizeof(text), "%d %d", ip[0], ip[1])
        else:
            snprintf(text, sizeof(text), "%x %x", ip[0] << 8 | ip[1], ip[2] << 8 | ip[3])
        add_pair(tokens, "received", text)
        if self.found.proof == BY_RESULTS and (results.hops == 0 or self.server_names[0]):
            if results.by_dmarc:
                add_pair(tokens, "authentication-results", "dmarc pass")
            if results.by_dkim:
                add_pair(tokens, "authentication-results", "dkim pass")
        return 0

    cdef int add_anywhere(self, Tokens* tokens) except -1 nogil:
        """An id for a rejection under a known proof, and one for those under many proofs.

        Each has the kind of proof, so that unproved mail never reaches mail that passes.
        """
        cdef uint64_t kind = self.found.proof
        cdef uint64_t list_kind = is_within(self.found.list_id, self.found.results.signer)
        add_salted(tokens, "address", self.found.address, self.habits + kind)
        add_salted(tokens, "habits", self.found.address, self.habits + kind)
        if length(self.found.list_id):
            add_salted(tokens, "list", self.found.list_id, list_kind)
            add_salted(tokens, "list-habits", self.found.list_id, self.list_habits + list_kind)
        return 0

    cdef int finish(self, Tokens* head, Tokens* claims) except -1 nogil:
        """End a message. `claims` is like `head`, and has what the header claims."""
        if length(self.found.address):
            add_name(self.found.address, "address", &head[ADDRESS], &claims[SUBJECT])
            self.add_proofs(&head[IDENTITY], self.found.address)
            self.add_proofs(&head[DOMAIN_IDENTITY], base_domain(self.found.domain))
        if length(self.found.list_id):
            add_name(self.found.list_id, "list", &head[LIST], &claims[HEADER])
            self.add_list_proofs(&head[LIST_IDENTITY])
        self.add_anywhere(&head[ANYWHERE])
        return self.add_witnesses(&head[WITNESSES])
