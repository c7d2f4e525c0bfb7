"""Recognize the header fields and subject tags that filters and mail clients add to a message.

Learning them would be learning another's opinion.
"""

from libc.stdint cimport uint8_t, uint32_t, uint64_t
from libc.string cimport strchr

from spamnb._base.bytes cimport (
    Buffer, Span, borrow, contents, equals, find, first, hash_lower, is_digit, is_letter, is_space,
    length, literal, lower, one_of, search, span, starts, strip,
)

include "subject_tags.pxi"

# Bookkeeping and verdict fields, without `X-`. A final * stands for any rest.
_ADDED_NAMES = (
    b"account-key amavis* amp-* assp-* auth-result avast* avg-* barracuda* bayes* bogosity "
    b"brightmail* canit* clamav* claws-* clx-* cm-* cmae-* cnfs-* crm114* ctch-* dcc-* drweb* "
    b"eset* evolution* exchange-antimalware* fe-* feas-* forefront* getmail-* gm-labels gm-msgid "
    b"gm-thrid gmail-labels greylist* ham-report hammie* icl-* ifile* imap imapbase ironport* "
    b"keywords klms-* kmail-* kse-* label mailcleaner* mailcontrol* mailtags mc-relay me-csa "
    b"me-vs* message-delivery message-info microsoft-antimalware* mimecast* mimedefang* mlf-* "
    b"mox-reason mozilla-* ms-exchange-atp* ms-exchange-organization-* offlineimap* ovh-* pmx-* "
    b"popfile* proofpoint* provags-id purgate* pyzor* quarantine* razor* rbl* recommended-action "
    b"sa-* sasi-* sea-* sid-result sophos* status sylpheed-* text-classification tm-as-* tmase-* "
    b"tuid ui-filterresults ui-out-filterresults uid uidl vade* vr-* yahoofilteredbulk "
    b"aol-* apple-action apple-movetofolder gnd-* proxad-* ui-loop "
).split()

cdef const uint8_t* ADDED_NAMES[256]  # from 1 on
cdef uint8_t FIRST_NAME[4096]  # by slot
cdef uint8_t NEXT_NAME[256]  # with the same slot


cdef inline size_t slot_of(const uint8_t* p) noexcept nogil:
    """A hash of the first three letters."""
    return (p[0] & 31) << 7 ^ (p[1] & 31) << 4 ^ p[2] & 31


cdef void enter_names(list names):
    cdef bytes name
    for number, name in enumerate(names, 1):
        ADDED_NAMES[number], NEXT_NAME[number] = name, FIRST_NAME[slot_of(name)]
        FIRST_NAME[slot_of(name)] = number


enter_names(_ADDED_NAMES)


cdef inline uint32_t letters_of(Span text) noexcept nogil:
    """A bit for each letter that it has, and maybe for others."""
    cdef uint32_t letters = 0
    cdef size_t i
    for i in range(length(text)):
        letters |= 1U << (text.start[i] & 31)
    return letters


cdef inline bint holds(Span name, uint32_t letters, const char* word) noexcept nogil:
    return not letters_of(literal(word)) & ~letters and search(name, word) < name.end


cdef inline bint names_a_filter(Span name) noexcept nogil:
    cdef uint32_t letters = letters_of(name)
    return (
        holds(name, letters, "spam") or holds(name, letters, "junk") or holds(name, letters, "scan")
        or holds(name, letters, "virus") or holds(name, letters, "phish")
    )


cdef inline bint is_listed(Span name) noexcept nogil:
    cdef uint8_t number = FIRST_NAME[slot_of(name.start)] if length(name) >= 3 else 0
    cdef const uint8_t* listed
    cdef size_t i
    while number:
        listed, i = ADDED_NAMES[number], 0
        while i < length(name) and listed[i] > b"*" and listed[i] == lower(name.start[i]):
            i += 1
        if listed[i] == b"*" or (listed[i] == 0 and i == length(name)):
            return True
        number = NEXT_NAME[number]
    return False


cdef bint is_added_field(Span name) noexcept nogil:
    if starts(name, "x-"):
        name.start += 2
        return names_a_filter(name) or is_listed(name)
    return (
        names_a_filter(name) or equals(name, "status") or equals(name, "content-length")
        or equals(name, "lines") or starts(name, "old-x-") or starts(name, "ironport-")
        or starts(name, "ui-")
    )
