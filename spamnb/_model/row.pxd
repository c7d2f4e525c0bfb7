from libc.stdint cimport uint32_t, uint64_t

from spamnb._base.layout cimport MOST_FIELDS
from spamnb._counts.table cimport Row, prefetch

cdef enum:  # An entry's mask has a bit for each window, and above them the revision that counts.
    REVISION_SHIFT = 32
    ANYWHERE_SHIFT = 56  # four bits, one for each id of ANYWHERE that is in the matrix
    LIST_SHIFT = 62  # with this bit, the row's list stays out of the matrix

cdef enum:
    FETCHED_IDS = 2048  # of a stored row, which is seldom in a cache


cdef struct Fields:  # where each field of a row lies
    Row row
    uint32_t starts[MOST_FIELDS]
    uint32_t ends[MOST_FIELDS]
    int revision
    int windows
    int displayed  # the first so many of the windows


cdef int find_fields(Row row, Fields* fields) except -1 nogil
cdef int find_head(Row row, Fields* fields) except -1 nogil
cpdef bytes unpack_fields(bytes packed)
cpdef int revision_of(bytes packed) except -1


cdef inline void expect_ids(Row row, size_t count) noexcept nogil:
    cdef size_t i
    for i in range(0, min(row.size, count), 16):
        prefetch(row.ids + i)


cdef inline int counted_revision(uint64_t mask) noexcept nogil:
    """It is 0 in an entry that was weighed before rows had tags."""
    return mask >> REVISION_SHIFT & 255


cdef inline Row field(const Fields* fields, int number) noexcept nogil:
    return Row(fields.row.ids + fields.starts[number], fields.ends[number] - fields.starts[number])


cdef bint is_counted(const Fields* fields, int number, uint64_t mask) noexcept nogil
cdef uint32_t kind_of_row(const Fields* fields) noexcept nogil
