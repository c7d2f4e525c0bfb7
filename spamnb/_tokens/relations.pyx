"""The tokens of scheme 2 that say how a message's sender, links and text fit together.

A company writes from its own domain, names it, and links to it. Spam that copies the company's
page cannot. No token holds a name, so what is learned of one sender carries over to the next.
"""

from libc.stdint cimport uint8_t
from libc.stdio cimport snprintf

from spamnb._base.bytes cimport (
    Span, equals, find, first, is_digit, is_letter, length, literal, lower, one_of, span,
)
from spamnb._message.headers cimport Field
from spamnb._message.links cimport host_of
from spamnb._message.sender cimport Sender, base_domain, first_address, is_within
from spamnb._tokens.words cimport Tokens, Word, add_token

cdef enum:
    LEAST_LETTERS = 3  # of a word of the sender's name that is looked for in the domain
    NAME_BYTES = 100
    SEARCHED_WORDS = 1000  # of the text, for the domain
    FEW_WORDS = 40
    MANY_DIGITS = 2

cdef enum:  # whether the sender's domain is found in the name, in the links, or in the text
    ABSENT
    NO
    PARTLY
    YES

cdef const char* ANSWERS[4]
cdef const char* NAME_FACTS[4]
cdef const char* LINK_FACTS[4]
ANSWERS[:] = [b"none", b"no", b"some", b"yes"]
NAME_FACTS[:] = [b"no name", b"name not in domain", b"", b"name in domain"]
LINK_FACTS[:] = [b"no links", b"no link to domain", b"some links to domain", b"all links to domain"]


cdef bint is_shared(Span host) noexcept nogil:
    """Whether it is a link shortener, or a host on which anyone can put a page."""
    return equals(host, "storage.googleapis.com") or one_of(
        base_domain(host),
        "bit.ly cutt.ly goo.gl is.gd ow.ly rb.gy rebrand.ly t.co t.ly tinyurl.com amazonaws.com "
        "azurewebsites.net blogspot.com digitaloceanspaces.com firebaseapp.com github.io "
        "herokuapp.com ipfs.io netlify.app pages.dev r2.dev vercel.app web.app windows.net "
        "workers.dev ",
    )


cdef inline bint is_own(Span host, const Sender* sender) noexcept nogil:
    return is_within(host, base_domain(sender.domain))


cdef inline int add(Tokens* out, const char* fact) except -1 nogil:
    return add_token(out, literal("fit"), literal(fact))


cdef void note_link(Relations* seen, const Sender* sender, Span link) noexcept nogil:
    cdef Span host = host_of(link)
    if length(host):
        seen.links += 1
        seen.own_links += is_own(host, sender)
        seen.has_shared_host |= is_shared(host)


cdef int relate_field(const Sender* sender, const Field* field, Tokens* out) except -1 nogil:
    """Add what one of the message's own header fields says about the sender's domain."""
    cdef bint is_reply_to = equals(field.name, "reply-to")
    if not (is_reply_to or equals(field.name, "message-id")):
        return 0
    cdef Span address = first_address(field.value)
    cdef Span domain = span(min(find(address, b"@") + 1, address.end), address.end)
    if not is_reply_to:
        return add(out, "own message-id" if is_own(domain, sender) else "foreign message-id")
    if length(domain) and not length(sender.list_id) and not is_own(domain, sender):
        add(out, "reply-to in another domain")
    return 0


cdef inline bint is_plain(uint8_t c) noexcept nogil:
    return is_letter(c) or is_digit(c)


cdef bint holds(Span text, Span word) noexcept nogil:
    cdef size_t i
    while length(text) >= length(word):
        i = 0
        while i < length(word) and lower(text.start[i]) == lower(word.start[i]):
            i += 1
        if i == length(word):
            return True
        text.start += 1
    return False


cdef bint has_word_in(Span name, Span label) noexcept nogil:
    """Whether a word of `name` occurs in `label`."""
    cdef const uint8_t* p = name.start
    while name.start < name.end:
        while p < name.end and is_plain(p[0]):
            p += 1
        if p - name.start >= LEAST_LETTERS and holds(label, span(name.start, p)):
            return True
        name.start = p = min(p + 1, name.end)
    return False


cdef bint spells(Span text, Span label) noexcept nogil:
    """Whether `text` begins with `label`, not counting spaces and punctuation in either."""
    text = first(text, 2 * length(label))
    while label.start < label.end and text.start < text.end:
        if not is_plain(label.start[0]):
            label.start += 1
        elif text.start[0] < 128 and not is_plain(text.start[0]):
            text.start += 1
        elif lower(text.start[0]) == lower(label.start[0]):
            text.start += 1
            label.start += 1
        else:
            break
    return label.start == label.end


cdef bint is_named(Span label, const Tokens* text, int words) noexcept nogil:
    """Whether the label stands in the text, as one word or as several."""
    cdef const Word* found = <const Word*>text.words.data
    cdef const uint8_t* start
    cdef int i
    for i in range(min(words, <int>SEARCHED_WORDS) if length(label) else 0):
        start = text.text.data + found[i].start
        if start[0] | 32 == label.start[0] | 32:
            if spells(span(start, text.text.data + text.text.size), label):
                return True
    return False


cdef int count_digits(Span text) noexcept nogil:
    cdef int digits = 0
    cdef size_t i
    for i in range(length(text)):
        digits += is_digit(text.start[i])
    return digits


cdef int is_name_in(Span name, Span label) noexcept nogil:
    """Whether the sender's name occurs in the label. One that is an address does not count."""
    if length(name) == 0:
        return ABSENT
    name = first(name, NAME_BYTES)
    return YES if find(name, b"@") == name.end and has_word_in(name, label) else NO


cdef int are_links_own(const Relations* seen) noexcept nogil:
    if seen.own_links == 0:
        return NO if seen.links else ABSENT
    return YES if seen.own_links == seen.links else PARTLY


cdef int add_relations(
    const Relations* seen, const Sender* sender, Span name, Tokens* text, int words, Tokens* out
) except -1 nogil:
    """Add the rest, given the sender's decoded `name` and the displayed `text` in its `words`."""
    cdef Span domain = base_domain(sender.domain)
    cdef Span label = span(domain.start, find(domain, b"."))
    cdef int by_name = is_name_in(name, label), by_links = are_links_own(seen)
    cdef int by_text = YES if is_named(label, text, words) else NO
    cdef char together[40]
    add(out, NAME_FACTS[by_name])
    add(out, LINK_FACTS[by_links])
    add(out, "domain in text" if by_text == YES else "domain not in text")
    snprintf(
        together, sizeof(together), "name %s, links %s, text %s",
        ANSWERS[by_name], ANSWERS[by_links], ANSWERS[by_text],
    )
    add(out, together)
    if seen.has_shared_host:
        add(out, "link to a shared host")
    if seen.has_remote_picture and words < FEW_WORDS:
        add(out, "little but pictures")
    if count_digits(span(sender.address.start, find(sender.address, b"@"))) >= MANY_DIGITS:
        add(out, "digits in address")
    return 0
