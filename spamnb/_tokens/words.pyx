"""Turn normalized text into token ids: words, pairs of words and byte 4-grams.

Ids are hashed in place; a token's name is spelled out only on request. The hash is part of the
stored format: changing it means a new token scheme.
"""

from libc.stdint cimport uint8_t, uint32_t, uint64_t
from libc.stdlib cimport free
from libc.string cimport memset

from spamnb._base.bytes cimport (
    Buffer, Span, append, contents, extend_hash, hash_lower, length, literal, lower, reserve, span,
)
from spamnb._message.unicode cimport LETTER, WHOLE_WORD, read_kind

cdef extern from *:
    int lowest_bit "__builtin_ctzll" (uint64_t) noexcept nogil
    int count_bits "__builtin_popcountll" (uint64_t) noexcept nogil

cdef extern from "avx512.h" nogil:
    const uint64_t GOLDEN, ID_FACTOR
    const uint32_t GRAM_FACTOR
    bint has_avx512()
    int split_wide(
        const uint8_t* text, uint32_t size, uint32_t* done, uint32_t* edges, int count, int most
    )
    void hash_wide(
        const uint8_t* text, const void* words, size_t count, uint64_t seed, uint32_t* ids,
        uint32_t* pairs,
    )
    size_t grams_wide(const uint8_t* text, size_t count, uint64_t seed, uint32_t* ids)

cdef extern from "../_message/sixteen.h" nogil:
    uint64_t not_ascii(const uint8_t* p)
    uint64_t letters_and_digits(const uint8_t* p)
    void fold_word(const uint8_t* p, size_t size, uint64_t* halves)

cdef enum:
    BLOCK = 63  # bytes of text that are looked at together: a bit for each, and one for the end


cdef bint is_wide = has_avx512()


def use_avx512(bint wanted):
    """Let a test choose the loops. Return whether those for AVX-512 are now in use."""
    global is_wide
    is_wide = wanted and has_avx512()
    return is_wide


cdef void release(Tokens* tokens) noexcept nogil:
    free(tokens.ids.data)
    free(tokens.names.data)
    free(tokens.text.data)
    free(tokens.words.data)


cdef inline uint32_t to_id(uint64_t hash) noexcept nogil:
    """Never 0, which marks an empty slot in the tables."""
    return max(((hash ^ hash >> 32) * ID_FACTOR) >> 32, 1ULL)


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
    more_ids(tokens, 1)[0] = to_id(tokens.salt + seed_of(kind) + hash_lower(text))
    return add_name(tokens, kind, text, literal("")) if tokens.named else 0


cdef int add_joined(Tokens* tokens, Span kind, Span text, Span second) except -1 nogil:
    """`add_token` for two texts with a space between them. The second is not empty."""
    cdef uint64_t hash = extend_hash(extend_hash(hash_lower(text), literal(" ")), second)
    more_ids(tokens, 1)[0] = to_id(tokens.salt + seed_of(kind) + hash)
    return add_name(tokens, kind, text, second) if tokens.named else 0


cdef inline uint32_t four_bytes(const uint8_t* p) noexcept nogil:
    """Little-endian. The compiler makes one load of it."""
    return p[0] | p[1] << 8 | p[2] << 16 | <uint32_t>p[3] << 24


cdef inline uint32_t scan_ascii(const uint8_t* p, uint32_t size, uint64_t* in_word) noexcept nogil:
    """Set a bit for each letter or digit of up to `size` bytes. Return how many are ASCII."""
    cdef uint64_t ends = 1ULL << size
    cdef int i
    in_word[0] = 0
    for i in range(0, BLOCK, 16):
        in_word[0] |= letters_and_digits(p + i) << i
        ends |= not_ascii(p + i) << i
    return lowest_bit(ends)


cdef inline int note_edges(uint64_t bits, uint32_t offset, uint32_t* edges) noexcept nogil:
    """Note where each bit is, and return their number. Up to seven more places are written."""
    cdef int count = count_bits(bits), i
    while bits:
        for i in range(8):  # so that the end is seldom guessed wrong
            edges[i] = offset + lowest_bit(bits | 1ULL << BLOCK)
            bits &= bits - 1
        edges += 8
    return count


cdef int split(Span text, uint32_t* edges, int limit) except -1 nogil:
    """Note where words start and end, in turn. Return how many there are, up to `limit`."""
    cdef const uint8_t* p
    cdef uint64_t bits
    cdef uint32_t i = 0, size = length(text), run
    cdef int count = 0, kind  # the count is odd inside a word
    while i < size and count < 2 * limit:
        if is_wide and size - i > 64 and text.start[i] < 128:
            count = split_wide(text.start, size, &i, edges, count, 2 * limit)
            if i == size or count >= 2 * limit:
                break
        if text.start[i] < 128:
            run = scan_ascii(text.start + i, min(size - i, <uint32_t>BLOCK), &bits)
            bits = (bits ^ (bits << 1 | count & 1)) & ((1ULL << run) - 1)
            count += note_edges(bits, i, edges + count)
            i += run
            continue
        p = text.start + i
        kind = read_kind(&p, text.end)
        edges[count] = i
        count += (kind == LETTER) != count & 1
        if kind == WHOLE_WORD:
            edges[count], edges[count + 1] = i, p - text.start
            count += 2
        i = p - text.start
    edges[count] = size
    return min((count + 1) // 2, limit)


cdef inline uint64_t mixed(uint64_t hash, uint64_t eight) noexcept nogil:
    return (hash ^ hash >> 32 ^ eight) * GOLDEN


cdef inline uint64_t hash_word(const uint8_t* p, size_t size) noexcept nogil:
    """Eight bytes at a time, and at least sixteen."""
    cdef uint64_t halves[2]
    cdef uint64_t hash = 0
    while size > 16:
        fold_word(p, 16, halves)
        hash, p, size = mixed(mixed(hash, halves[0]), halves[1]), p + 16, size - 16
        if size <= 8:
            fold_word(p, size, halves)
            return mixed(hash, halves[0])
    fold_word(p, size, halves)
    return mixed(mixed(hash, halves[0]), halves[1])


cdef inline Span spelling(const uint8_t* text, const Word* word) noexcept nogil:
    return span(text + word.start, text + word.end)


cdef int find_words(Tokens* tokens, int limit) except -1 nogil:
    """Fill `tokens.words` from `tokens.text`. Return the number of words, up to `limit`."""
    memset(reserve(&tokens.text, BLOCK + 1), 0, BLOCK + 1)  # so that a block can be read anywhere
    limit = min(<size_t>max(limit, 0), tokens.text.size)
    cdef uint32_t* edges = <uint32_t*>reserve(&tokens.words, (limit + BLOCK) * sizeof(Word))
    return split(contents(&tokens.text), edges, limit)


cdef inline void hash_words(
    const uint8_t* text, const Word* words, size_t count, uint64_t seed, uint32_t* ids
) noexcept nogil:
    """Write the ids of one or more words, and after them those of their pairs."""
    cdef uint64_t hash = hash_word(text + words[0].start, words[0].end - words[0].start), before
    cdef size_t i
    for i in range(1, count):
        ids[i - 1], before = to_id(seed + hash), seed + (hash ^ hash >> 29)
        hash = hash_word(text + words[i].start, words[i].end - words[i].start)
        ids[count + i - 1] = to_id(before + 3 * hash)
    ids[count - 1] = to_id(seed + hash)


cdef int add_found(Tokens* tokens, Span kind, int start, int count, bint pairs) except -1 nogil:
    """Add `count` of the words that were found, and their pairs if asked."""
    cdef const uint8_t* copy = tokens.text.data
    cdef const Word* words = <const Word*>tokens.words.data + start
    cdef int pair_count = count - 1 if pairs and count else 0, i
    cdef uint32_t* ids = <uint32_t*>reserve(&tokens.ids, 8 * count)
    cdef uint64_t seed = tokens.salt + seed_of(kind)
    if is_wide and count > 3:
        hash_wide(copy, words, count, seed, ids, ids + count)
    elif count:
        hash_words(copy, words, count, seed, ids)
    tokens.ids.size += 4 * (count + pair_count)
    if tokens.named:
        for i in range(count):
            add_name(tokens, kind, spelling(copy, &words[i]), literal(""))
        for i in range(pair_count):
            add_name(tokens, kind, spelling(copy, &words[i]), spelling(copy, &words[i + 1]))
    return count


cdef int add_words(Tokens* tokens, Span kind, Span text, int limit, bint pairs) except -1 nogil:
    """Add the first `limit` words, and their pairs if asked. Return the number of words."""
    tokens.text.size = 0
    append(&tokens.text, text)
    return add_found(tokens, kind, 0, find_words(tokens, limit), pairs)


cdef int add_grams(Tokens* tokens, Span kind, Span text) except -1 nogil:
    """The `kind` is for their names alone."""
    cdef uint64_t seed = tokens.salt + GOLDEN
    cdef size_t count = max(length(text), <size_t>3) - 3, i
    cdef uint32_t* ids = more_ids(tokens, count)
    for i in range(count):
        ids[i] = to_id(seed + four_bytes(text.start + i))
    if tokens.named:
        for i in range(count):
            append(&tokens.names, kind)
            append(&tokens.names, literal(":"))
            append(&tokens.names, span(text.start + i, text.start + i + 4))
            append(&tokens.names, literal("\n"))
    return 0


cdef inline bint note_gram(const uint8_t* p, uint32_t* to) noexcept nogil:
    """Copy the gram, and return whether it is one of the chosen quarter."""
    cdef uint32_t gram = four_bytes(p)
    to[0] = gram
    return gram * GRAM_FACTOR < 1U << 30


cdef inline size_t choose_grams(
    const uint8_t* text, size_t count, uint64_t seed, uint32_t* ids
) noexcept nogil:
    """Write the ids of the chosen quarter of `count` grams, and return their number."""
    cdef size_t kept = 0, i, j
    for i in range(0, count // 8 * 8, 8):  # in eights, which the compiler unrolls
        for j in range(8):
            kept += note_gram(text + i + j, ids + kept)
    for i in range(count // 8 * 8, count):
        kept += note_gram(text + i, ids + kept)
    for i in range(kept):
        ids[i] = to_id(seed + ids[i])
    return kept


cdef int add_some_grams(Tokens* tokens, Span kind, Span text) except -1 nogil:
    """A quarter of all 4-grams, the same in any text. All get names, to spell the text.

    The text is a part of the one that `find_words` has had.
    """
    if tokens.named:
        return add_grams(tokens, kind, text)
    cdef uint64_t seed = tokens.salt + GOLDEN
    cdef size_t count = max(length(text), <size_t>3) - 3
    cdef uint32_t* ids = <uint32_t*>reserve(&tokens.ids, 4 * (count + 16))
    if is_wide:
        tokens.ids.size += 4 * grams_wide(text.start, count, seed, ids)
    else:
        tokens.ids.size += 4 * choose_grams(text.start, count, seed, ids)
    return 0


cdef int drop_repeats(Buffer* buffer, Buffer* scratch) except -1 nogil:
    """Keep the first of each id, in order."""
    cdef uint32_t* ids = <uint32_t*>buffer.data
    cdef size_t count = buffer.size // 4, kept = 0, size = 64, i, slot
    cdef uint32_t id
    while size < (8 if count < 1024 else 4) * count:  # sparser, while it fits the first cache
        size *= 2
    cdef uint32_t* seen = <uint32_t*>reserve(scratch, 4 * size)
    memset(seen, 0, 4 * size)
    for i in range(count):
        id = ids[i]
        slot = id & (size - 1)
        while min(seen[slot], seen[slot] ^ id):  # taken by another id: one rare branch
            slot = (slot + 1) & (size - 1)
        ids[kept] = id
        kept += seen[slot] == 0
        seen[slot] = id
    buffer.size = 4 * kept
    return 0
