"""Borrowed and owned byte strings, for use without the GIL."""

from libc.stdint cimport uint8_t, uint64_t
from libc.stdlib cimport realloc
from libc.string cimport memchr, memcpy, strlen

cdef extern from *:
    """
    #ifdef SPAMNB_CHECKED
    #include <sanitizer/asan_interface.h>
    #define fence(start, size, more) \\
        ASAN_UNPOISON_MEMORY_REGION(start, size); ASAN_POISON_MEMORY_REGION(start + size, more)
    #else
    #define fence(start, size, more)
    #endif
    """
    # Tell the address sanitizer that `size` bytes may be used, and the next `more` may not.
    void fence(uint8_t* start, size_t size, size_t more) noexcept nogil


cdef struct Span:
    const uint8_t* start
    const uint8_t* end


cdef struct Buffer:  # starts zeroed; whoever declares it frees `data`
    uint8_t* data
    size_t size
    size_t room


cdef inline Span span(const uint8_t* start, const uint8_t* end) noexcept nogil:
    return Span(start, end)


cdef inline Span literal(const char* text) noexcept nogil:
    return span(<const uint8_t*>text, <const uint8_t*>text + strlen(text))


cdef inline Span borrow(bytes data):
    cdef const uint8_t* start = data
    return span(start, start + len(data))


cdef inline size_t length(Span text) noexcept nogil:
    return text.end - text.start


cdef inline bytes to_bytes(Span text):
    return text.start[:length(text)]


cdef inline Span first(Span text, size_t count) noexcept nogil:
    return span(text.start, text.start + min(count, length(text)))


cdef inline Span contents(const Buffer* buffer) noexcept nogil:
    return span(buffer.data, buffer.data + buffer.size) if buffer.data else literal("")


cdef inline int out_of_memory() except -1 with gil:
    raise MemoryError


cdef inline uint8_t* reserve(Buffer* buffer, size_t more) except NULL nogil:
    """Make room for `more` bytes, and return where they go."""
    cdef size_t room
    cdef uint8_t* data
    if buffer.size + more >= buffer.room:
        room = max(buffer.size + more + 1, 2 * buffer.room)
        data = <uint8_t*>realloc(buffer.data, room)
        if data == NULL:
            out_of_memory()
        buffer.data, buffer.room = data, room
    fence(buffer.data + buffer.size, more, min(buffer.room - buffer.size - more, <size_t>32))
    return buffer.data + buffer.size


cdef inline int append(Buffer* buffer, Span text) except -1 nogil:
    memcpy(reserve(buffer, length(text)), text.start, length(text))
    buffer.size += length(text)
    return 0


cdef inline uint8_t lower(uint8_t c) noexcept nogil:
    return c | (<uint8_t>(c - 65) < 26) << 5


cdef inline bint is_letter(uint8_t c) noexcept nogil:
    return <uint8_t>((c | 32) - 97) < 26


cdef inline bint is_digit(uint8_t c) noexcept nogil:
    return <uint8_t>(c - 48) < 10


cdef inline bint is_space(uint8_t c) noexcept nogil:
    return c <= 32


cdef inline int hex_digit(uint8_t c) noexcept nogil:
    if is_digit(c):
        return c - 48
    return (c | 32) - 87 if <uint8_t>((c | 32) - 97) < 6 else -1


cdef inline const uint8_t* find(Span text, uint8_t c) noexcept nogil:
    """The first `c`, or the end."""
    cdef const uint8_t* found = <const uint8_t*>memchr(text.start, c, length(text))
    return found if found else text.end


cdef inline const uint8_t* next_line(Span text) noexcept nogil:
    cdef const uint8_t* found = find(text, 10)
    return found + (found < text.end)


cdef inline Span strip(Span text) noexcept nogil:
    while text.start < text.end and is_space(text.start[0]):
        text.start += 1
    while text.start < text.end and is_space(text.end[-1]):
        text.end -= 1
    return text


# These ignore the letter case of `text`; what it is compared with is in lower case.

cdef inline bint is_either_case(uint8_t c, uint8_t wanted) noexcept nogil:
    return c | (<uint8_t>(wanted - 97) < 26) << 5 == wanted


cdef inline bint starts(Span text, const char* prefix) noexcept nogil:
    cdef size_t size = strlen(prefix), i
    if length(text) < size:
        return False
    for i in range(size):
        if not is_either_case(text.start[i], prefix[i]):
            return False
    return True


cdef inline bint equals(Span text, const char* word) noexcept nogil:
    return length(text) == strlen(word) and starts(text, word)


cdef inline const uint8_t* search(Span text, const char* word) noexcept nogil:
    """The first `word`, which is not empty, or the end."""
    while text.start < text.end and not (
        is_either_case(text.start[0], word[0]) and starts(text, word)
    ):
        text.start += 1
    return text.start


cdef extern from "word_list.h" nogil:
    # Whether `text` is among `words`, each ended by a space. A final * stands for any rest.
    bint one_of(Span text, const char* words)


cdef inline uint64_t extend_hash(uint64_t state, Span text) noexcept nogil:
    """What `hash_lower` gives for `text` after a start whose hash is `state`."""
    while text.start < text.end:
        state = (state + lower(text.start[0])) * 0x9E3779B97F4A7C15ULL
        text.start += 1
    return state


cdef inline uint64_t hash_lower(Span text) noexcept nogil:
    return extend_hash(0, text)


cdef inline bint is_ascii(Span text) noexcept nogil:
    cdef uint64_t bits = 0, eight
    cdef size_t i
    if length(text) < 8:
        for i in range(length(text)):
            bits |= text.start[i]
        return bits < 128
    memcpy(&bits, text.end - 8, 8)
    for i in range(length(text) // 8):
        memcpy(&eight, text.start + 8 * i, 8)
        bits |= eight
    return not bits & 0x8080808080808080ULL
