"""A token table as the snapshot file holds it: small, checksummed, and readable in part.

An index of (end, checksum) pairs, then one block for each value of an id's top 8 to 16 bits.
A block lists its tokens: the id's low bytes (two beside 16 bits, else three), then the two counts
as varints. Integers are little-endian.
"""

from posix.unistd cimport pread

from cpython.buffer cimport PyBUF_SIMPLE, PyBuffer_Release, PyObject_GetBuffer
from libc.stdint cimport uint8_t, uint32_t, uint64_t
from libc.stdlib cimport calloc, free
from libc.string cimport memset

from spamnb._base.bytes cimport Buffer, Span, borrow, contents, length, reserve, span, to_bytes
from spamnb._counts.table cimport Row, Slot, Table, as_row, find_slot
from spamnb._base.varint cimport put_varint, take_varint

from spamnb._errors import Damaged

cdef extern from *:
    int lowest_bit "__builtin_ctzll"(uint64_t value) noexcept nogil

cdef enum:
    MOST_BITS = 16
    AHEAD = 1 << 16  # bytes that are read at once, where much of them is wanted
    SPARSE = 1 << 13  # with more bytes than this for each wanted block, each is read alone


cdef struct Window:  # on a file, which is not mapped: one that shrinks would raise SIGBUS
    int file  # negative if `data` is all there is
    size_t offset, size  # of the index and the blocks, in the file
    size_t ahead, start  # how much to read at once, and where `data` begins
    Span data
    Buffer buffer


cdef inline uint32_t get_32(const uint8_t* p) noexcept nogil:
    return p[0] | p[1] << 8 | p[2] << 16 | <uint32_t>p[3] << 24


cdef inline void put_32(uint8_t* p, uint32_t value) noexcept nogil:
    p[0], p[1], p[2], p[3] = value, value >> 8, value >> 16, value >> 24


cdef uint32_t checksum(Span block, uint32_t number) noexcept nogil:
    cdef uint64_t state = <uint64_t>length(block) << 32 | (number + 1)
    while length(block) >= 4:
        state = (state ^ state >> 32 ^ get_32(block.start)) * 0x9E3779B97F4A7C15ULL
        block.start += 4
    while length(block):
        state = (state ^ state >> 32 ^ block.start[0]) * 0x9E3779B97F4A7C15ULL
        block.start += 1
    return (state ^ state >> 32) * 0x9E3779B97F4A7C15ULL >> 32


cdef inline uint8_t* put_token(uint8_t* to, const Slot* slot, int low) noexcept nogil:
    to[0], to[1], to[2] = slot.id, slot.id >> 8, slot.id >> 16
    return put_varint(put_varint(to + low, slot.counts[0]), slot.counts[1])


cdef inline uint32_t varint_size(uint32_t value) noexcept nogil:
    return 1 + (value >= 1 << 7) + (value >= 1 << 14) + (value >= 1 << 21) + (value >= 1 << 28)


cdef int write_blocks(Table table, int bits, uint32_t* places, Buffer* out) except -1 nogil:
    cdef const Slot* slot
    cdef uint32_t number, blocks = 1 << bits, start = 8 * blocks
    cdef int low = 2 + (bits < 16), shift = 32 - bits
    cdef size_t i
    for i in range(table.slots.size):
        slot = &table.slots.data[i]
        places[slot.id >> shift] += ((slot.counts[0] | slot.counts[1]) != 0) * (
            low + varint_size(slot.counts[0]) + varint_size(slot.counts[1])
        )
    for number in range(blocks):
        places[number], start = start, start + places[number]
    cdef uint8_t* data = reserve(out, start)
    out.size = start
    for i in range(table.slots.size):
        slot = &table.slots.data[i]
        if slot.counts[0] | slot.counts[1]:
            number = slot.id >> shift
            places[number] = put_token(data + places[number], slot, low) - data
    start = 8 * blocks
    for number in range(blocks):
        put_32(data + 8 * number, places[number])
        put_32(data + 8 * number + 4, checksum(span(data + start, data + places[number]), number))
        start = places[number]
    return 0


cdef int move(Window* window, size_t start, size_t end) except -1 nogil:
    """Read the file from `start` on. False if it does not reach `end`."""
    cdef size_t size = min(max(end - start, window.ahead), window.size - start)
    cdef uint8_t* to = reserve(&window.buffer, size + 1)
    cdef ssize_t got = pread(window.file, to, size, window.offset + start)
    if got < <ssize_t>(end - start):
        return False
    window.start, window.data = start, span(to, to + got)
    return True


cdef inline int see(Window* window, size_t start, size_t end, Span* seen) except -1 nogil:
    """False if these bytes are not there."""
    if not start <= end <= window.size:
        return False
    if start < window.start or end > window.start + length(window.data):
        if not move(window, start, end):
            return False
    seen.start = window.data.start + (start - window.start)
    seen.end = seen.start + (end - start)
    return True


cdef int read_block(
    Window* index, Window* blocks, uint32_t number, int bits, Table table, const uint64_t* sieve,
    bint grow,
) except -1 nogil:
    """Copy a block's counts into `table`. False if damaged.

    The `sieve` has a bit for each wanted token, by the low 16 of its id.
    """
    cdef Span entry, data
    cdef Slot token
    cdef Slot* slot
    cdef size_t low = 2 + (bits < 16)
    if not see(index, 8 * number - 8 if number else 0, 8 * number + 8, &entry):
        return False
    if not see(blocks, get_32(entry.start) if number else 8 << bits, get_32(entry.end - 8), &data):
        return False
    if checksum(data, number) != get_32(entry.end - 4):
        return False
    if grow and table.used + length(data) > table.slots.size * 7 // 8:
        table.reserve(length(data))
    while length(data) >= low + 2:
        token.id = number << (32 - bits) | get_32(data.start) & ((<uint32_t>1 << 8 * low) - 1)
        data.start += low
        if data.start[0] | data.start[1] < 128:  # as most are
            token.counts[0], token.counts[1] = data.start[0], data.start[1]
            data.start += 2
        elif not (take_varint(&data, &token.counts[0]) and take_varint(&data, &token.counts[1])):
            return False
        if sieve[token.id // 64 % 1024] >> token.id % 64 & 1:
            slot = find_slot(table.slots, token.id)
            if token.id and (grow or slot.id):
                table.used += slot.id == 0
                slot[0] = token
    return length(data) == 0


def index_bits(size_t tokens):
    """So that a block has some four to eight tokens."""
    cdef int bits = 8
    while bits < MOST_BITS and tokens >> bits >= 8:
        bits += 1
    return MOST_BITS if bits == MOST_BITS - 1 else bits  # shorter ids pay for the last bit


def pack_table(Table table not None, int bits=MOST_BITS):
    assert 8 <= bits <= MOST_BITS
    cdef Buffer out = Buffer(NULL, 0, 0)
    cdef uint32_t* places = <uint32_t*>calloc(1 << bits, 4)
    if places == NULL:
        raise MemoryError
    try:
        with nogil:
            write_blocks(table, bits, places, &out)
        return to_bytes(contents(&out))
    finally:
        free(places)
        free(out.data)


cdef int read_blocks(Window index, int bits, Table table, const Row* row) except -1 nogil:
    """In the order of the file. Without a `row`, all of them."""
    cdef Window blocks = index
    cdef uint64_t wanted[1024]  # a bit for each block
    cdef uint64_t sieve[1024]
    cdef uint32_t number
    cdef size_t i
    cdef bint grow = not (row and table.used)
    memset(wanted, 0 if row else 255, sizeof(wanted))
    memset(sieve, 0 if row else 255, sizeof(sieve))
    if row:
        for i in range(row.size):
            number = row.ids[i] >> (32 - bits)
            wanted[number // 64] |= <uint64_t>1 << number % 64
            sieve[row.ids[i] // 64 % 1024] |= <uint64_t>1 << row.ids[i] % 64
        if index.size > SPARSE * row.size:
            blocks.ahead = 0
    index.ahead = min(index.ahead, <size_t>8 << bits)
    try:
        for i in range(<size_t>1 << (bits - 6)):
            while wanted[i]:
                number = 64 * i + lowest_bit(wanted[i])
                wanted[i] &= wanted[i] - 1
                if not read_block(&index, &blocks, number, bits, table, sieve, grow):
                    return False
        return True
    finally:
        free(index.buffer.data)
        free(blocks.buffer.data)


def unpack_table(
    source, size_t offset, Table table not None, bytes row=None, int bits=MOST_BITS, size_t end=0
):
    """Fill `table` from the blocks that begin at `offset`: whole, or for the tokens of `row`.

    For a row, a table that has tokens gets no others, and an empty one may get a few more.
    The `source` is bytes, or the descriptor of a file in which the blocks have this `end`.
    """
    assert 8 <= bits <= MOST_BITS
    cdef Py_buffer view
    cdef Row wanted = as_row(borrow(row or b""))
    cdef bint is_file = isinstance(source, int), sound
    cdef Window window = Window(-1, offset, 0, AHEAD, 0, span(NULL, NULL), Buffer(NULL, 0, 0))
    PyObject_GetBuffer(b"" if is_file else source, &view, PyBUF_SIMPLE)
    try:
        end = end if is_file else view.len
        sound = offset <= end and end - offset >= <size_t>8 << bits
        if sound:
            window.size = end - offset
            if is_file:
                window.file = source
            else:
                window.data = span(<uint8_t*>view.buf + offset, <uint8_t*>view.buf + end)
            if row is not None:  # too quick to be worth waiting for the GIL afterwards
                sound = read_blocks(window, bits, table, &wanted)
            else:
                with nogil:
                    sound = read_blocks(window, bits, table, NULL)
    finally:
        PyBuffer_Release(&view)
    if not sound:
        raise Damaged("the snapshot is damaged")
