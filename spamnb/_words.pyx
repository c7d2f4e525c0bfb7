"""Turn normalized text into token ids: words, pairs of words and byte 4-grams.

Ids are hashed in place; a token's name is spelled out only on request. The hash is part of the
stored format: changing it means a new tokenizer version.
"""

from libc.stdint cimport uint8_t, uint32_t, uint64_t
from libc.stdlib cimport calloc, free

from spamnb._bytes cimport (
    Buffer, Span, append, hash_lower, is_digit, is_letter, length, literal, lower,
    out_of_memory, reserve, span,
)
from spamnb._unicode cimport LETTER, WHOLE_WORD, read_kind

cdef extern from *:
    """
    #define GOLDEN 0x9E3779B97F4A7C15ULL
    """
    const uint64_t GOLDEN


cdef struct Word:
    uint64_t hash
    uint32_t start
    uint32_t end


cdef uint8_t FOLDED[128]  # 0 for what is no part of a word
for code in range(128):
    FOLDED[code] = lower(code) if is_letter(code) or is_digit(code) else 0


cdef inline uint32_t to_id(uint64_t hash) noexcept nogil:
    """Never 0, which marks an empty slot in the tables."""
    cdef uint32_t id = ((hash ^ hash >> 32) * 0xD6E8FEB86659FD93ULL) >> 32
    return id + (id == 0)


cdef inline uint64_t seed_of(Span kind) noexcept nogil:
    cdef uint64_t hash = hash_lower(kind)
    return (hash ^ hash >> 29) * GOLDEN


cdef inline uint32_t* more_ids(Tokens* tokens, size_t count) except NULL nogil:
    cdef uint32_t* ids = <uint32_t*>reserve(&tokens.ids, 4 * count)
    tokens.ids.size += 4 * count
    return ids


cdef int add_name(Tokens* tokens, Span kind, Span text, Span second) except -1 nogil:
    cdef size_t start = tokens.names.size, i
    if length(kind):
        append(&tokens.names, kind)
        append(&tokens.names, literal(":"))
    append(&tokens.names, text)
    if length(second):
        append(&tokens.names, literal(" "))
        append(&tokens.names, second)
    for i in range(start, tokens.names.size):
        tokens.names.data[i] = max(lower(tokens.names.data[i]), <uint8_t>32)
    return append(&tokens.names, literal("\n"))


cdef int add_token(Tokens* tokens, Span kind, Span text) except -1 nogil:
    more_ids(tokens, 1)[0] = to_id(seed_of(kind) + hash_lower(text))
    return add_name(tokens, kind, text, literal("")) if tokens.named else 0


cdef int split(Span text, Word* words, int limit) except -1 nogil:
    """Find up to `limit` words. For ASCII, no branch depends on where a word ends."""
    cdef const uint8_t* p
    cdef uint64_t hash = 0, letter, mask
    cdef uint32_t i = 0, start = 0, size = length(text)
    cdef int count = 0, kind
    while i < size and count < limit:
        if text.start[i] < 128:
            letter = FOLDED[text.start[i]]
            mask = -<uint64_t>(letter != 0)
            words[count] = Word(hash, start, i)
            count += (hash != 0) & (letter == 0)
            hash = ((hash & mask) + letter) * GOLDEN
            i += 1
            start = start if letter else i
            continue
        p = text.start + i
        kind = read_kind(&p, text.end)
        if kind != LETTER:
            words[count] = Word(hash, start, i)
            count += hash != 0
            hash, start = 0, i
        while text.start + i < p:
            hash = (hash + text.start[i]) * GOLDEN
            i += 1
        if kind != LETTER:
            words[count] = Word(hash, start, i)
            count += kind == WHOLE_WORD
            hash, start = 0, i
    words[count] = Word(hash, start, i)
    return min(count + (hash != 0), limit)


cdef inline Span spelling(Span text, const Word* word) noexcept nogil:
    return span(text.start + word.start, text.start + word.end)


cdef int add_words(Tokens* tokens, Span kind, Span text, int limit, bint pairs) except -1 nogil:
    """Add the first `limit` words, and their pairs if asked. Return the number of words."""
    limit = min(<size_t>max(limit, 0), length(text))
    cdef Word* words = <Word*>reserve(&tokens.words, (limit + 2) * sizeof(Word))
    cdef int count = split(text, words, limit), i
    cdef int pair_count = count - 1 if pairs and count else 0
    cdef uint32_t* ids = more_ids(tokens, count + pair_count)
    cdef uint64_t seed = seed_of(kind)
    for i in range(count):
        ids[i] = to_id(seed + words[i].hash)
    for i in range(pair_count):
        ids[count + i] = to_id(seed + (words[i].hash ^ words[i].hash >> 29) + 3 * words[i + 1].hash)
    if tokens.named:
        for i in range(count):
            add_name(tokens, kind, spelling(text, &words[i]), literal(""))
        for i in range(pair_count):
            add_name(tokens, kind, spelling(text, &words[i]), spelling(text, &words[i + 1]))
    return count


cdef int add_grams(Tokens* tokens, Span text) except -1 nogil:
    cdef size_t count = max(length(text), <size_t>3) - 3, i
    cdef uint32_t* ids = more_ids(tokens, count)
    cdef const uint8_t* p
    for i in range(count):
        p = text.start + i
        ids[i] = to_id(GOLDEN + (p[0] | p[1] << 8 | p[2] << 16 | <uint32_t>p[3] << 24))
    if tokens.named:
        for i in range(count):
            append(&tokens.names, literal("gram:"))
            append(&tokens.names, span(text.start + i, text.start + i + 4))
            append(&tokens.names, literal("\n"))
    return 0


cdef int drop_repeats(Buffer* buffer) except -1 nogil:
    """Keep the first of each id, in order."""
    cdef uint32_t* ids = <uint32_t*>buffer.data
    cdef size_t count = buffer.size // 4, kept = 0, size = 64, i, slot
    cdef uint32_t id
    while size < 4 * count:
        size *= 2
    cdef uint32_t* seen = <uint32_t*>calloc(size, 4)
    if seen == NULL:
        out_of_memory()
    for i in range(count):
        id = ids[i]
        slot = id & (size - 1)
        while min(seen[slot], seen[slot] ^ id):  # taken by another id: one rare branch
            slot = (slot + 1) & (size - 1)
        ids[kept] = id
        kept += seen[slot] == 0
        seen[slot] = id
    free(seen)
    buffer.size = 4 * kept
    return 0
