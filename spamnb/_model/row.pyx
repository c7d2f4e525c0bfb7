"""Take a row of token scheme 2 apart. `_base/layout.pxd` has its layout."""

from libc.stdint cimport uint32_t, uint64_t
from libc.string cimport memset

from spamnb._base.bytes cimport borrow
from spamnb._base.layout cimport (
    ADDRESS, ALL_ROWS, ANYWHERE, BULK_PAGE, BY_REVISION, COUNTED, GRAMS_TAG, HEADER, IDENTITY, KIND,
    LINKS, LIST, LIST_IDENTITY, MARK, MOST_FIELDS, REPLY_PAGE, REVISION, SCORED, SIMPLE_PAGE,
    TAG_SHIFT, TEXT_MAIL, UNSEEN_WORDS_TAG, UNTAGGED, WINDOWS, WITNESSES, WORDS_TAG, first_revision,
    use_of,
)
from spamnb._counts.table cimport Row, as_row

from spamnb._errors import Damaged

cdef extern from "Python.h":
    const bint PY_LITTLE_ENDIAN

cdef extern from "<wchar.h>" nogil:
    ctypedef int wchar_t  # 32 bits on every Unix
    const wchar_t* wmemchr(const wchar_t* start, wchar_t wanted, size_t count)

cdef enum:
    HEAD_IDS = 512  # enough for most heads

FIELD_NAMES = (
    "address", "list", "subject", "subject-grams", "structure", "header", "kind", "identity",
    "relations", "list-identity", "witnesses", "domain-identity", "claim-sizes", "anywhere",
)
KIND_NAMES = {
    TEXT_MAIL: "plain text",
    REPLY_PAGE: "conversation in HTML",
    SIMPLE_PAGE: "simple HTML",
    BULK_PAGE: "bulk HTML",
}
NEWEST_REVISION = REVISION
WITHOUT_LIST, FIRST_ANYWHERE = 1ULL << LIST_SHIFT, 1ULL << ANYWHERE_SHIFT

# The tokens part:text/html, html:img and html:table.
cdef uint32_t PAGE_ID = 0xBB1826D2U, PICTURE_ID = 0xFC456581U, TABLE_ID = 0xF85AF177U


cdef inline bint has_tags(Row row) noexcept nogil:
    """In a row without tags, one of the first two numbers ends the address."""
    return row.size >= 2 and row.ids[0] == <uint32_t>MARK and row.ids[1] != 0


cdef bint find_tagged(Row row, Fields* fields, bint head_only) noexcept nogil:
    """Return whether the row is well formed, as far as it was read."""
    cdef size_t start = 2, end
    cdef int count = WINDOWS, last = -1, tag, number
    while start < row.size and count < MOST_FIELDS:
        tag = row.ids[start] >> TAG_SHIFT
        if head_only and tag >= WINDOWS:
            row.size = start
            break
        end = start + 1 + (row.ids[start] & (1 << TAG_SHIFT) - 1)
        if (count - WINDOWS) % 2:
            if tag != GRAMS_TAG:
                return False
        elif tag <= last and tag < WINDOWS or tag < last:
            return False
        elif tag < WINDOWS or tag == WORDS_TAG or tag == UNSEEN_WORDS_TAG:
            last = tag
        else:
            return False
        number = tag if tag < WINDOWS else count
        count += tag >= WINDOWS
        fields.starts[number], fields.ends[number] = start + 1, end
        fields.displayed += tag == WORDS_TAG
        start = end
    fields.revision, fields.windows = min(row.ids[1], 255U), (count - WINDOWS) // 2
    return start == row.size and (count - WINDOWS) % 2 == 0 and fields.revision <= REVISION


cdef bint find_untagged(Row row, Fields* fields) noexcept nogil:
    """Return whether the row is well formed."""
    cdef const wchar_t* ids = <const wchar_t*>row.ids
    cdef const wchar_t* zero
    cdef size_t start = 0, end
    cdef int count = 0 if row.size else WINDOWS, displayed = -1
    while start < row.size and count < MOST_FIELDS:
        zero = wmemchr(ids + start, 0, row.size - start)
        if zero == NULL:
            break
        end = zero - ids
        if end > start or count < WINDOWS or (count - WINDOWS) % 2:
            fields.starts[count], fields.ends[count] = start, end
            count = WINDOWS if count == HEADER else count + 1
        elif displayed < 0:
            displayed = (count - WINDOWS) // 2
        else:
            break
        start = end + 1
    fields.revision, fields.windows = UNTAGGED, (count - WINDOWS) // 2
    fields.displayed = fields.windows if displayed < 0 else displayed
    return start == row.size and count >= WINDOWS and (count - WINDOWS) % 2 == 0


cdef int find_fields(Row row, Fields* fields) except -1 nogil:
    return find_some(row, fields, False)


cdef int find_head(Row row, Fields* fields) except -1 nogil:
    """`find_fields` for a caller that needs no window."""
    return find_some(row, fields, True)


cdef inline int find_some(Row row, Fields* fields, bint head_only) except -1 nogil:
    expect_ids(row, HEAD_IDS if head_only else FETCHED_IDS)  # or each tag waits for the one before
    fields.row, fields.displayed = row, 0
    memset(fields.starts, 0, WINDOWS * sizeof(uint32_t))
    memset(fields.ends, 0, WINDOWS * sizeof(uint32_t))
    if not (find_tagged(row, fields, head_only) if has_tags(row) else find_untagged(row, fields)):
        with gil:
            raise Damaged("a stored row is malformed, or from a later spamnb")
    return 0


cdef bint is_counted(const Fields* fields, int number, uint64_t mask) noexcept nogil:
    """Whether a field is in the matrix, by the mask of its row's entry."""
    cdef int revision
    if number >= WINDOWS:
        return mask >> (number - WINDOWS) // 2 & 1
    if use_of(number) == SCORED:
        revision = max(counted_revision(mask), <int>UNTAGGED)
        return first_revision(number, fields.revision) <= revision
    return use_of(number) == COUNTED and not (number == LIST_IDENTITY and mask >> LIST_SHIFT & 1)


cdef inline bint has_id(Row ids, uint32_t id) noexcept nogil:
    return wmemchr(<const wchar_t*>ids.ids, id, ids.size) != NULL


cdef uint32_t kind_of_row(const Fields* fields) noexcept nogil:
    """The counter of the message's kind. A row that does not say is told by its structure."""
    cdef Row kind = field(fields, KIND), structure = field(fields, LINKS)
    if kind.size >= 2 and ALL_ROWS < kind.ids[1] < BY_REVISION:
        return kind.ids[1]
    if not has_id(structure, PAGE_ID):
        return TEXT_MAIL
    if has_id(structure, PICTURE_ID) and has_id(structure, TABLE_ID):
        return BULK_PAGE
    return SIMPLE_PAGE


cdef bytes ids_of(const Fields* fields, int number):
    cdef Row ids = field(fields, number)
    return (<const char*>ids.ids)[:4 * ids.size]


cdef bytes swap_if_big_endian(bytes row):
    if len(row) % 4:
        raise Damaged("a stored row is malformed")
    if PY_LITTLE_ENDIAN:
        return row
    return b"".join([row[i:i + 4][::-1] for i in range(0, len(row), 4)])


def pack_fields(bytes row not None):
    """Check a row and make it little-endian, so that a re-weigh has nothing to unpack."""
    cdef Fields fields
    find_fields(as_row(borrow(row)), &fields)
    return swap_if_big_endian(row)


cpdef bytes unpack_fields(bytes packed):
    return swap_if_big_endian(packed)


cpdef int revision_of(bytes packed) except -1:
    """The revision of the tokenizer that made a stored row. An empty row is never out of date."""
    cdef bytes native = unpack_fields(packed)
    cdef Row row = as_row(borrow(native))
    # As in `find_tagged`: a mask has eight bits for it.
    return min(row.ids[1], 255U) if has_tags(row) else UNTAGGED if row.size else REVISION


def split_row(bytes row not None):
    """The ids of each scored field of the head by name, and (words, grams, displayed) by window."""
    cdef Fields fields
    find_fields(as_row(borrow(row)), &fields)
    head = {FIELD_NAMES[i]: ids_of(&fields, i) for i in range(WINDOWS) if use_of(i) == SCORED}
    text = [ids_of(&fields, WINDOWS + i) for i in range(2 * fields.windows)]
    return head, [
        (text[2 * i], text[2 * i + 1], i < fields.displayed) for i in range(fields.windows)
    ]


def field_ids(bytes row not None, str name not None):
    """The ids of one field of the head. There are none if the row is older than the field."""
    cdef Fields fields
    find_fields(as_row(borrow(row)), &fields)
    return ids_of(&fields, FIELD_NAMES.index(name))


def sender_ids(bytes row not None):
    """The ids of ADDRESS, IDENTITY, LIST, LIST_IDENTITY, WITNESSES and ANYWHERE."""
    cdef Fields fields
    find_fields(as_row(borrow(row)), &fields)
    numbers = ADDRESS, IDENTITY, LIST, LIST_IDENTITY, WITNESSES, ANYWHERE
    return [ids_of(&fields, i) for i in numbers]


cdef class Claim:
    """The ids of the sender, or of the list, that a message claims to be from."""

    cdef readonly bytes name  # the id that release 0.2.0 counted, then today's
    cdef readonly bytes proofs  # one for each proof of the name
    cdef readonly bytes known, roaming  # of the name with the message's habits, from any network
    cdef readonly bint has_failed  # DMARC

    def __init__(self, bytes name not None, bytes proofs not None, bytes anywhere not None):
        self.name, self.proofs, self.known, self.roaming = name, proofs, anywhere[:4], anywhere[4:]
        self.has_failed = len(name) > 4 and not proofs

    def is_known_ham(self, table):
        """Whether the table knows one of the proofs from good mail."""
        return any([ham > spam for ham, spam in table.counts(self.proofs)])


def claims_of(bytes row not None):
    """The sender and the list."""
    address, identity, list_id, list_identity, _, anywhere = sender_ids(row)
    return Claim(address, identity, anywhere[:8]), Claim(list_id, list_identity, anywhere[8:])


def sender_and_list(bytes row not None):
    """The ids of the From address and of the List-Id. 0 is for none, or one that failed DMARC."""
    cdef Fields fields
    find_head(as_row(borrow(row)), &fields)
    cdef Row address = field(&fields, ADDRESS), list_id = field(&fields, LIST)
    # Only a row with tags knows of proofs.
    cdef bint has_failed = field(&fields, KIND).size and not field(&fields, IDENTITY).size
    return (
        address.ids[0] if address.size and not has_failed else 0,
        list_id.ids[0] if list_id.size else 0,
    )


def counted_ids(bytes row not None, uint64_t mask):
    """The ids that are in the matrix, by the mask of the row's entry."""
    cdef Fields fields
    find_fields(as_row(borrow(row)), &fields)
    numbers = range(WINDOWS + 2 * fields.windows)
    ids = [ids_of(&fields, i) for i in numbers if is_counted(&fields, i, mask)]
    cdef int bit
    for bit in range(4):
        if mask >> ANYWHERE_SHIFT + bit & 1:
            ids.append(ids_of(&fields, ANYWHERE)[4 * bit:4 * bit + 4])
    return b"".join(ids)
