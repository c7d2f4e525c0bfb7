/* Look at sixteen bytes at once. A result has a bit for each byte, the first lowest. */

#include <stdint.h>
#include <string.h>

typedef int8_t Sixteen __attribute__((vector_size(16))); /* what is not ASCII is negative */

static inline Sixteen sixteen_at(const uint8_t* p) {
    Sixteen bytes;
    memcpy(&bytes, p, 16);
    return bytes;
}

#ifdef __SSE2__
#include <emmintrin.h>

static inline uint64_t top_bits(Sixteen bytes) { return (unsigned)_mm_movemask_epi8((__m128i)bytes); }
#elif defined(__aarch64__) && __BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__
#include <arm_neon.h>

/* NEON cannot gather bits. So each byte keeps a bit of its own, and eight pairs of them are added. */
static inline uint64_t top_bits(Sixteen bytes) {
    const uint8x16_t own = {1, 2, 4, 8, 16, 32, 64, 128, 1, 2, 4, 8, 16, 32, 64, 128};
    uint8x16_t bits = vandq_u8(vcltzq_s8((int8x16_t)bytes), own);
    return vaddvq_u16(vreinterpretq_u16_u8(vzip1q_u8(bits, vextq_u8(bits, bits, 8))));
}
#else
static inline uint64_t top_bits(Sixteen bytes) {
    uint64_t halves[2], bits = 0;
    memcpy(halves, &bytes, 16);
    for (int i = 0; i < 2; i++) {
#if __BYTE_ORDER__ == __ORDER_BIG_ENDIAN__
        halves[i] = __builtin_bswap64(halves[i]);
#endif
        bits |= (halves[i] & 0x8080808080808080ULL) * 0x0002040810204081ULL >> 56 << 8 * i;
    }
    return bits;
}
#endif

static inline uint64_t not_ascii(const uint8_t* p) { return top_bits(sixteen_at(p)); }

static inline uint64_t not_in_field_name(const uint8_t* p) {
    Sixteen bytes = sixteen_at(p);
    return top_bits((Sixteen)((bytes <= ' ') | (bytes == ':') | (bytes == 127)));
}

/* White space, a parenthesis or a semicolon: what ends a word of a Received field. */
static inline uint64_t ends_of_clause_words(const uint8_t* p) {
    Sixteen bytes = sixteen_at(p);
    return top_bits((Sixteen)(((bytes <= ' ') & (bytes >= 0)) | ((bytes | 1) == ')') | (bytes == ';')));
}

static inline uint64_t letters_and_digits(const uint8_t* p) {
    Sixteen bytes = sixteen_at(p), small = bytes | 32;
    return top_bits((Sixteen)(((small >= 'a') & (small <= 'z')) | ((bytes >= '0') & (bytes <= '9'))));
}

/* The line feeds that no space or tab follows. It reads seventeen bytes. */
static inline uint64_t ends_of_fields(const uint8_t* p) {
    Sixteen next = sixteen_at(p + 1);
    return top_bits((Sixteen)((sixteen_at(p) == '\n') & ~((next == ' ') | (next == '\t'))));
}

/* What every written link has: a slash, or the dot of "www.". It reads the byte before `p` too. */
static inline uint64_t link_signs(const uint8_t* p) {
    Sixteen bytes = sixteen_at(p);
    return top_bits((Sixteen)((bytes == '/') | ((bytes == '.') & ((sixteen_at(p - 1) | 32) == 'w'))));
}

/* The first `size` bytes, up to sixteen, as two little-endian numbers. ASCII gets the bit of lower case. */
static inline void fold_word(const uint8_t* p, size_t size, uint64_t* halves) {
    static const uint64_t MASKS[4] = {~0ULL, ~0ULL, 0, 0};
    Sixteen bytes = sixteen_at(p), mask = sixteen_at((const uint8_t*)MASKS + 16 - size);
    bytes = (bytes | ((Sixteen)(bytes >= 0) & 32)) & mask;
    memcpy(halves, &bytes, 16);
#if __BYTE_ORDER__ == __ORDER_BIG_ENDIAN__
    for (int i = 0; i < 2; i++) halves[i] = __builtin_bswap64(halves[i]);
#endif
}

/* Copy ASCII with a space for each control character. The result is where the spaces are. */
static inline uint64_t copy_spaced(const uint8_t* p, uint8_t* to) {
    Sixteen bytes = sixteen_at(p), spaces = (Sixteen)(bytes <= ' ');
    bytes = (bytes & ~spaces) | (spaces & ' ');
    memcpy(to, &bytes, 16);
    return top_bits(spaces);
}
