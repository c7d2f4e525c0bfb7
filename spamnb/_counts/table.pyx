"""The training matrix's column sums: token id -> (ham count, spam count), by open addressing.

A table may be read by many threads, or changed by one.
"""

from posix.mman cimport (
    MAP_ANONYMOUS, MAP_FAILED, MAP_PRIVATE, PROT_READ, PROT_WRITE, mmap, munmap,
)

from libc.stdint cimport UINT32_MAX, int64_t
from libc.stdlib cimport calloc, free
from libc.string cimport memcpy

from spamnb._base.bytes cimport borrow, out_of_memory
from spamnb._base.layout cimport ALL_ROWS

cdef extern from *:
    """
    #include <sys/mman.h>
    #ifndef MAP_POPULATE
    #define MAP_POPULATE 0
    #endif
    """
    const int MAP_POPULATE  # or a page that is read before it is written would be mapped twice

cdef enum:
    LARGE = 1 << 21  # tokens; a larger table is packed tighter, to save memory
    FEW_SLOTS = 1 << 13  # so many come from the heap, where their pages are mapped already

cdef int64_t MOST_COUNT = UINT32_MAX


cdef int allocate(Slots* slots, size_t size) except -1 nogil:
    cdef void* data
    if size <= FEW_SLOTS:
        data = calloc(size, sizeof(Slot))
        if data == NULL:
            out_of_memory()
        slots[0] = Slots(<Slot*>data, size)
        return 0
    # No huge pages: in a virtual machine, getting them takes longer than they save on a folder.
    cdef int flags = MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE
    data = mmap(NULL, size * sizeof(Slot), PROT_READ | PROT_WRITE, flags, -1, 0)
    if data == MAP_FAILED:
        out_of_memory()
    slots[0] = Slots(<Slot*>data, size)
    return 0


cdef void release(Slots slots) noexcept nogil:
    if slots.size <= FEW_SLOTS:
        free(slots.data)
    else:
        munmap(slots.data, slots.size * sizeof(Slot))


cdef class Table:
    def __cinit__(self, size_t room=0):
        self.reserve(room + 1)

    def __dealloc__(self):
        release(self.slots)

    cdef int reserve(self, size_t more) except -1 nogil:
        """A table starts a quarter full, since each collision costs a mispredicted branch."""
        cdef size_t tokens = self.used + more, i
        cdef size_t size = tokens + max(tokens // 3, min(tokens, <size_t>LARGE))
        cdef Slots old = self.slots
        if size <= old.size:
            return 0
        allocate(&self.slots, max(size + size // 8, min(4 * tokens, <size_t>LARGE), 2 * old.size))
        for i in range(old.size):
            if old.data[i].id:
                find_slot(self.slots, old.data[i].id)[0] = old.data[i]
        release(old)
        return 0

    cdef int add_row(self, Row row, int label, int64_t weight, bint grow) except -1 nogil:
        """A negative weight takes the row out again. Without `grow`, new tokens are passed over."""
        cdef Slot* found[STRETCH]
        cdef Slot* slot
        cdef Row ids
        cdef size_t start = 0, added = 0, i
        if grow:
            self.reserve(row.size)
        while start < row.size:
            ids = stretch_of(row, start, row.size)
            start += ids.size
            expect_stretch(self.slots, ids)
            find_slots(self.slots, ids, found)
            for i in range(ids.size):
                slot = probe(self.slots, found[i], ids.ids[i])  # another may just have taken it
                if grow or slot.id:
                    added += slot.id == 0
                    slot.id = ids.ids[i]
                    slot.counts[label] = min(max(slot.counts[label] + weight, 0), MOST_COUNT)
        self.used += added
        if row.size and row.ids[0] == ALL_ROWS:  # counters, which are no part of the matrix
            return 0
        self.rows[label] += (weight > 0) - (weight < 0)
        self.totals[label] += weight * <int64_t>row.size
        return 0

    def add(self, bytes row not None, bint label, int weight, bint grow=True):
        self.add_row(as_row(borrow(row)), label, weight, grow)

    def counts(self, bytes row not None):
        """(ham count, spam count) for each id of the row."""
        cdef Row tokens = as_row(borrow(row))
        cdef Slot* slot
        counts = []
        for i in range(tokens.size):
            slot = find_slot(self.slots, tokens.ids[i])
            counts.append((slot.counts[0], slot.counts[1]))
        return counts

    def part(self, bytes row not None):
        """A copy that has the totals, and the tokens of `row` alone."""
        cdef Row tokens = as_row(borrow(row))
        cdef Table part = Table(tokens.size)
        cdef Slot* found[STRETCH]
        cdef Slot* slot
        cdef Row ids
        cdef size_t start = 0, i
        while start < tokens.size:
            ids = stretch_of(tokens, start, tokens.size)
            start += ids.size
            expect_stretch(self.slots, ids)
            find_slots(self.slots, ids, found)
            for i in range(ids.size):
                slot = find_slot(part.slots, ids.ids[i])
                part.used += slot.id == 0
                slot[0] = found[i][0]
                slot.id = ids.ids[i]
        part.rows, part.totals = self.rows, self.totals
        return part

    def copy(self):
        cdef Table copy = Table()
        cdef Slots unused = copy.slots
        allocate(&copy.slots, self.slots.size)
        release(unused)
        memcpy(copy.slots.data, self.slots.data, self.slots.size * sizeof(Slot))
        copy.used, copy.rows, copy.totals = self.used, self.rows, self.totals
        return copy
