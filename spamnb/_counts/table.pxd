from libc.stdint cimport int64_t, uint32_t, uint64_t

from spamnb._base.bytes cimport Span

cdef extern from *:
    """
    /* GCC drops each call of a function that only prefetches, unless it has such a side effect. */
    #define prefetch(address) do { __builtin_prefetch(address); __asm__ volatile(""); } while (0)
    """
    void prefetch(const void* address) noexcept nogil

cdef enum:
    STRETCH = 256  # tokens whose slots are found together


cdef struct Slot:
    uint32_t id  # 0 if empty
    uint32_t counts[2]


cdef struct Slots:
    Slot* data
    uint64_t size


cdef struct Row:  # a sparse count vector: each token's id, as many times as it counts
    const uint32_t* ids
    size_t size


cdef class Table:
    cdef Slots slots
    cdef readonly size_t used
    cdef public int64_t rows[2]  # of each class in the training matrix
    cdef public int64_t totals[2]  # the sum of each class's entries

    cdef int reserve(self, size_t more) except -1 nogil
    cdef int add_row(self, Row row, int label, int64_t weight, bint grow) except -1 nogil


cdef inline Row as_row(Span data) noexcept nogil:
    return Row(<const uint32_t*>data.start, (data.end - data.start) // 4)


cdef inline Slot* home(Slots slots, uint32_t id) noexcept nogil:
    return slots.data + (id * slots.size >> 32)


cdef inline bint is_taken(const Slot* slot, uint32_t id) noexcept nogil:
    """Whether another id has the slot: one test in place of two."""
    return min(slot.id, slot.id ^ id) != 0


cdef inline Slot* next_slot(Slots slots, Slot* slot) noexcept nogil:
    return slots.data if slot + 1 == slots.data + slots.size else slot + 1


cdef inline Slot* probe(Slots slots, Slot* slot, uint32_t id) noexcept nogil:
    """From `slot` on, the slot of `id`, or the empty one where it would go."""
    while is_taken(slot, id):
        slot = next_slot(slots, slot)
    return slot


cdef inline Slot* find_slot(Slots slots, uint32_t id) noexcept nogil:
    return probe(slots, home(slots, id), id)


cdef inline void expect(Slots slots, uint32_t id) noexcept nogil:
    """The slot, or the one after it, may end in the next cache line."""
    prefetch(home(slots, id))
    prefetch(<const char*>home(slots, id) + 2 * sizeof(Slot) - 1)


cdef inline Row stretch_of(Row row, size_t start, size_t end) noexcept nogil:
    """As many ids from `start` toward `end` as `find_slots` takes."""
    return Row(row.ids + start, min(end - start, <size_t>STRETCH))


cdef inline void expect_stretch(Slots slots, Row stretch) noexcept nogil:
    cdef size_t i
    for i in range(stretch.size):
        expect(slots, stretch.ids[i])


cdef inline void find_slots(Slots slots, Row stretch, Slot** found) noexcept nogil:
    """`find_slot` for each id of a stretch, which `expect_stretch` should have had a while ago.

    All probe in step, and those that collide are listed for the next step. So no branch depends
    on a slot: the processor would guess it wrong so often that scoring took twice as long.
    """
    cdef uint32_t colliding[STRETCH]
    cdef size_t count = 0, before, i, j
    cdef Slot* slot
    cdef uint32_t id
    for i in range(stretch.size):
        id = stretch.ids[i]
        found[i] = slot = home(slots, id)
        colliding[count] = i
        count += is_taken(slot, id)
    while count:
        before, count = count, 0
        for j in range(before):
            colliding[count] = i = colliding[j]
            found[i] = next_slot(slots, found[i])
            count += is_taken(found[i], stretch.ids[i])
