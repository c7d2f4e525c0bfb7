"""Find who sent a message: the address in From, and what bears it out (docs/settings.md).

A sender writes whatever fields it likes, but the receiving side puts its own above them all.
"""

cimport cython
from libc.stdint cimport uint8_t, uint64_t
from libc.string cimport memcmp, memcpy, memset, strlen

from spamnb._base.bytes cimport (
    Span, borrow, equals, find, first, hex_digit, is_space, length, literal, lower, one_of, search,
    span, starts, strip, to_bytes,
)
from spamnb._message.headers cimport (
    Field, FieldList, list_fields, next_header_field, skip_envelope, take_field, take_header,
)

include "sender_from.pxi"
include "sender_results.pxi"
include "sender_received.pxi"

cdef enum:
    MAX_SENDERS = 32  # From fields that `from_addresses` reads, and addresses of each


cdef inline bint has(Span text, uint8_t c) noexcept nogil:
    return find(text, c) < text.end


cdef inline Span after_last(Span text, uint8_t c) noexcept nogil:
    cdef const uint8_t* p = find(text, c)
    while p < text.end:
        text.start = p + 1
        p = find(text, c)
    return text


cdef const uint8_t* free_text_end(Span text) noexcept nogil:
    """The end of the comment or quoted string that `text` begins with. NULL if it has none."""
    cdef bint is_comment = text.start[0] == b"("
    cdef const uint8_t* p = text.start + 1
    cdef int depth = 1
    while p < text.end and depth:
        if p[0] == b"\\" and p + 1 < text.end:
            p += 1
        elif is_comment:
            depth += (p[0] == b"(") - (p[0] == b")")
        else:
            depth -= p[0] == b'"'
        p += 1
    if depth:
        return NULL
    return p


cdef Span domain_of(Span address) noexcept nogil:
    address = after_last(address, b"@")
    address.end -= length(address) > 0 and address.end[-1] == b"."
    return address


cdef bint is_same(Span one, Span other) noexcept nogil:
    cdef size_t i
    if length(one) != length(other):
        return False
    for i in range(length(one)):
        if lower(one.start[i]) != lower(other.start[i]):
            return False
    return True


cdef bint is_within(Span host, Span domain) noexcept nogil:
    """Whether `host` is `domain`, or lies under it. Nothing lies under a top-level domain."""
    if length(host) > length(domain) and has(domain, b"."):
        host.start = host.end - length(domain)
        return host.start[-1] == b"." and is_same(host, domain)
    return length(domain) > 0 and is_same(host, domain)


cdef Span base_domain(Span host) noexcept nogil:
    """The last two labels, or three if they end as `example.co.uk` does."""
    host = domain_of(host)
    cdef const uint8_t* p = host.end
    cdef int dots = 0, wanted = 2
    while p > host.start:
        if p[-1] == b".":
            dots += 1
            if dots == 2 and host.end - p <= 6 and host.end[-3] == b".":
                wanted = 3
            if dots == wanted:
                break
        p -= 1
    return span(p, host.end)


cdef inline bint are_related(Span one, Span other) noexcept nogil:
    return is_within(domain_of(one), base_domain(other))


cdef struct Trace:  # the state of a walk down the Received and Authentication-Results fields
    const char* authserv_id
    Hop border  # the last public hop of the receiving side so far
    int hops  # public ones
    bint has_border  # `border` is where the message came in from outside
    bint is_outside  # a further Received field has been passed
    bint has_client  # some hop had one, who may have written all that follows
    bint is_at_milter  # and the last hop is the one that the milter knows
    bint in_run, is_past_run  # of the receiving server's results
    bint has_other_failure
    bint is_past_login  # a field has been passed that would lie below the milter's mark
    Span login, login_server


cdef void pass_hop(Span value, Trace* trace, Sender* sender) noexcept nogil:
    cdef bint wants_author = length(sender.list_id) and (
        sender.network_count == sender.list_network_count
    )
    if trace.is_outside and not wants_author and (trace.hops > 1 or not trace.authserv_id[0]):
        return
    cdef Hop hop = read_hop(value)
    cdef Span server = sender.results.server
    if trace.has_border and not trace.is_outside:
        trace.is_outside = True
        if sender.results.hops == trace.hops and not trace.authserv_id[0] and (
            are_related(server, hop.by) and not are_related(server, trace.border.by)
        ):  # the results are those of the server before, which put them above its own field
            forget_results(trace, &sender.results)
    trace.is_past_login |= not hop.is_delivery
    if hop.client != NO_CLIENT and not trace.has_client:
        trace.has_client, trace.login_server = True, hop.by
    if hop.client == PRIVATE and not sender.network_count:  # until a public one replaces it
        sender.networks[0], sender.network_count, sender.list_network_count = hop.network, 1, 1
    if hop.client != PUBLIC:
        return
    if not trace.has_border:
        sender.networks[trace.hops], trace.border = hop.network, hop
        sender.network_count = sender.list_network_count = trace.hops + 1
        # A client can claim to be a relay of the same site, so its network is always kept.
        trace.has_border = trace.hops == MAX_NETWORKS - 2 or not are_related(hop.name, hop.by)
    elif wants_author:
        sender.networks[sender.network_count] = hop.network
        sender.network_count += 1
    trace.hops += 1


cdef void clear_results(Results* results) noexcept nogil:
    memset(results, 0, sizeof(Results))
    results.server = results.spf = results.dkim = results.dmarc = results.signer = literal("")


cdef void forget_results(Trace* trace, Results* results) noexcept nogil:
    trace.has_other_failure |= results.has_failed
    clear_results(results)


cdef void pass_results(Span value, Trace* trace, Sender* sender) noexcept nogil:
    """The receiving server's are the topmost unbroken run of fields with one name."""
    cdef Span server = server_of(value)
    cdef Results* results = &sender.results
    cdef bint is_pinned = trace.authserv_id[0] != 0, is_doubted
    if is_pinned and not one_of(server, trace.authserv_id):
        trace.in_run = False
        return
    if not trace.is_past_run and (is_pinned or not trace.is_outside):
        results.server, results.hops, trace.in_run = server, trace.hops, True
        results.is_unplaced = trace.hops == 1 and trace.is_at_milter
    trace.in_run &= is_same(server, results.server)
    trace.is_past_run = True
    if not trace.in_run:
        trace.has_other_failure |= says_failure(value, sender)
        return
    is_doubted = add_results(value, sender)
    if is_doubted and results.hops and not results.is_unplaced:
        trace.in_run = False  # the sender's own fields may follow at once, under the same name


cdef bint is_own_login(const Trace* trace, const Sender* sender, bint has_failed) noexcept nogil:
    """A login without a domain outweighs a failure only in the server's own domain."""
    if not (length(trace.login) and trace.has_client):  # nobody logs in without connecting
        return False
    if is_same(trace.login, sender.address):
        return True
    return is_same(trace.login, span(sender.address.start, sender.domain.start - 1)) and (
        not has_failed or are_related(sender.domain, trace.login_server)
    )


cdef int proof_of(const Trace* trace, const Sender* sender) noexcept nogil:
    cdef const Results* results = &sender.results
    cdef bint is_certain = results.by_dmarc and (results.hops == 0 or results.is_unplaced)
    cdef bint has_failed = results.has_failed or (trace.has_other_failure and not is_certain)
    if sender.is_sole and is_own_login(trace, sender, has_failed):
        return BY_LOGIN
    if has_failed:
        return FAILED
    return BY_RESULTS if sender.is_sole and (results.by_dmarc or results.by_dkim) else BY_NETWORK


cdef void find_sender(FieldList header, const char* authserv_id, Sender* sender) noexcept nogil:
    """`authserv_id` has the names of the servers to believe, each ended by a space, or is empty."""
    cdef FieldList rest = header
    cdef const uint8_t* traced = NULL  # the end of the last field that tells of the route
    cdef Field field
    cdef Trace trace
    cdef int from_fields = 0
    sender.address = sender.domain = sender.name = sender.list_id = literal("")
    sender.is_sole, sender.network_count, sender.list_network_count = False, 0, 0
    clear_results(&sender.results)
    while take_field(&rest, &field):
        if equals(field.name, "from"):
            from_fields += 1
            if from_fields == 1:
                read_from(field.value, sender)
        elif equals(field.name, "list-id") and not length(sender.list_id):
            sender.list_id = read_list_id(field.value)
        elif equals(field.name, "received") or equals(field.name, "authentication-results"):
            traced = field.value.end
        elif starts(field.name, "x-spamnb-"):
            traced = field.value.end
    sender.is_sole &= from_fields == 1
    memset(&trace, 0, sizeof(Trace))
    trace.authserv_id = authserv_id
    trace.login = trace.login_server = literal("")
    while traced and take_field(&header, &field) and field.value.end <= traced:
        if equals(field.name, "authentication-results"):
            pass_results(field.value, &trace, sender)
            trace.is_past_login |= sender.results.has_failed or trace.has_other_failure
            continue
        if trace.in_run:  # OpenDKIM and OpenDMARC may put their versions between their results
            trace.in_run = one_of(field.name, "dkim-filter dmarc-filter ")
        if equals(field.name, "received"):
            pass_hop(field.value, &trace, sender)
            trace.is_at_milter = False
        elif not trace.is_past_login and equals(field.name, "x-spamnb-login"):
            trace.login = strip(field.value)
        elif not trace.has_client and equals(field.name, "x-spamnb-client"):
            pass_hop(field.value, &trace, sender)
            trace.has_client = trace.is_at_milter = True
    sender.proof = proof_of(&trace, sender)


cdef Span header_of(bytes raw):
    cdef Span message = skip_envelope(borrow(raw))
    return take_header(&message, True, NULL, NULL).lines


cdef str as_text(Span text):
    return to_bytes(text).lower().decode("utf-8", "replace")


cdef str network_text(Network network):
    prefix = network.prefix[:network.size]
    if network.size == 2:
        return f"{prefix[0]}.{prefix[1]}.0.0/16"
    return ":".join([group.lstrip("0") or "0" for group in prefix.hex(":", 2).split(":")]) + "::/48"


@cython.final
cdef class Identity:
    """A message's sender and its proof, for Python."""

    cdef readonly str address, list_id, proof, server, network
    cdef readonly bint has_results


def read_sender(bytes raw not None, bytes authserv_id not None=b""):
    cdef Sender sender
    cdef Identity found = Identity()
    find_sender(list_fields(header_of(raw), NULL), authserv_id, &sender)
    found.address, found.list_id = as_text(sender.address), as_text(sender.list_id)
    found.proof = ("network", "passed", "login", "failed")[sender.proof]
    found.server, found.has_results = as_text(sender.results.server), length(sender.results.server)
    networks = [network_text(sender.networks[i]) for i in range(sender.network_count)]
    found.network = " ".join(networks)
    return found


def from_addresses(bytes raw not None):
    """The message's one well-formed address, or None; and all that may be addresses in From."""
    cdef Span header = header_of(raw), address
    cdef Mailboxes mailboxes
    cdef Field field
    cdef int fields = 0
    sole, addresses = None, []
    while fields < MAX_SENDERS and next_header_field(&header, &field):
        if not equals(field.name, "from"):
            continue
        fields += 1
        open_mailboxes(field.value, &mailboxes)
        is_sole = fields == 1 and sole_address(&mailboxes, &address)
        sole = address_text(&mailboxes, address) if is_sole else None
        for _ in range(MAX_SENDERS):
            if next_address(&mailboxes, &address):
                addresses.append(address_text(&mailboxes, address))
    return sole, addresses
