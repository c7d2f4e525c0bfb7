/* The three longest loops of words.pyx, for processors with AVX-512 VBMI2. They give the same ids.
   A text must have 64 readable bytes beyond its end, and the grams' ids room for 16 more. */

#include <stddef.h>
#include <stdint.h>

#define GOLDEN 0x9E3779B97F4A7C15ULL
#define ID_FACTOR 0xD6E8FEB86659FD93ULL
#define GRAM_FACTOR 0x9E3779B1U

#if defined(__x86_64__) && defined(__linux__) && (__GNUC__ >= 9 || __clang_major__ >= 8)
#include <cpuid.h>
#include <immintrin.h>

#define AVX512 __attribute__((target("avx512f,avx512bw,avx512dq,avx512vl,avx512vbmi,avx512vbmi2,bmi,bmi2,popcnt")))

typedef uint64_t Eight __attribute__((vector_size(64)));

static int has_avx512(void) {
    const unsigned in_b = bit_AVX512F | bit_AVX512BW | bit_AVX512DQ | bit_AVX512VL | bit_BMI | bit_BMI2;
    const unsigned in_c = bit_AVX512VBMI | bit_AVX512VBMI2, registers = 0xE6;
    unsigned a, b, c, d;
    __cpuid(1, a, b, c, d);
    if (!(c & bit_OSXSAVE)) return 0;
    __asm__ volatile("xgetbv" : "=a"(a), "=d"(d) : "c"(0)); /* which registers the system saves */
    if ((a & registers) != registers) return 0;
    __cpuid_count(7, 0, a, b, c, d);
    return (b & in_b) == in_b && (c & in_c) == in_c;
}

AVX512 static inline __m256i to_ids(Eight hashes) {
    return _mm512_cvtepi64_epi32(
        _mm512_max_epu64((__m512i)((hashes ^ hashes >> 32) * ID_FACTOR >> 32), _mm512_set1_epi64(1))
    );
}

/* From byte `*done` on, note the edges of words, 64 bytes of ASCII at a time. Return their new
   count. It stops once that has reached `most`, and may write up to 64 beyond that. */
AVX512 static int split_wide(const uint8_t* text, uint32_t size, uint32_t* done, uint32_t* edges, int count, int most) {
    const __m512i places = (__m512i)((Eight){0, 1, 2, 3, 4, 5, 6, 7} * 0x0808080808080808 + 0x0706050403020100);
    uint32_t i = *done;
    for (; size - i >= 64 && count < most; i += 64) {
        __m512i bytes = _mm512_loadu_si512(text + i), small = bytes | _mm512_set1_epi8(32);
        if (_mm512_movepi8_mask(bytes)) break;
        uint64_t in_word = _mm512_cmplt_epu8_mask(_mm512_sub_epi8(small, _mm512_set1_epi8('a')), _mm512_set1_epi8(26))
            | _mm512_cmplt_epu8_mask(_mm512_sub_epi8(bytes, _mm512_set1_epi8('0')), _mm512_set1_epi8(10));
        uint64_t bits = in_word ^ (in_word << 1 | (count & 1));
        __m512i found = _mm512_maskz_compress_epi8(bits, places), offset = _mm512_set1_epi32(i);
        int more = __builtin_popcountll(bits);
        for (int j = 0; j < 32 || j < more; j += 16) {
            __m512i some = _mm512_cvtepu8_epi32(_mm512_castsi512_si128(found));
            _mm512_storeu_si512(edges + count + j, _mm512_add_epi32(some, offset));
            found = _mm512_alignr_epi32(found, found, 4);
        }
        count += more;
    }
    *done = i;
    return count;
}

/* The first `sizes` bytes, up to eight, at each of the `starts`. ASCII gets the bit of lower case. */
AVX512 static inline Eight fold_eight(const uint8_t* text, Eight starts, Eight sizes, __mmask8 wanted) {
    Eight bytes = (Eight)_mm512_mask_i64gather_epi64(_mm512_setzero_si512(), wanted, (__m512i)starts, text, 1);
    __m512i beyond = _mm512_sllv_epi64(_mm512_set1_epi8(-1), (__m512i)(sizes << 3));
    return (bytes | (~bytes & 0x8080808080808080) >> 2) & ~(Eight)beyond;
}

/* Write the ids of `count` words, each a start and an end, and from `pairs` on those of their pairs. */
AVX512 static void hash_wide(
    const uint8_t* text, const void* words, size_t count, uint64_t seed, uint32_t* ids, uint32_t* pairs
) {
    Eight last = {0};
    for (size_t i = 0; i < count; i += 8) {
        __mmask8 present = _bzhi_u32(255, count - i < 8 ? count - i : 8), longer = present;
        Eight both = (Eight)_mm512_maskz_loadu_epi64(present, (const uint64_t*)words + i);
        Eight starts = both & UINT32_MAX, sizes = (both >> 32) - starts;
        Eight hashes = fold_eight(text, starts, sizes, present) * GOLDEN;
        do {
            starts += 8;
            sizes = (Eight)_mm512_max_epi64((__m512i)(sizes - 8), _mm512_setzero_si512());
            Eight next = (hashes ^ hashes >> 32 ^ fold_eight(text, starts, sizes, longer)) * GOLDEN;
            hashes = (Eight)_mm512_mask_mov_epi64((__m512i)hashes, longer, (__m512i)next);
        } while ((longer = _mm512_cmpgt_epu64_mask((__m512i)sizes, _mm512_set1_epi64(8))));
        Eight before = (Eight)_mm512_alignr_epi64((__m512i)hashes, (__m512i)last, 7);
        _mm256_mask_storeu_epi32(ids + i, present, to_ids(seed + hashes));
        _mm256_mask_storeu_epi32(pairs + i - 1, present & (i ? 255 : 254), to_ids(seed + (before ^ before >> 29) + 3 * hashes));
        last = hashes;
    }
}

/* Write the ids of the chosen quarter of `count` 4-grams, and return their number. */
AVX512 static size_t grams_wide(const uint8_t* text, size_t count, uint64_t seed, uint32_t* ids) {
    const __m512i places = (__m512i)((Eight){0, 1, 2, 3, 4, 5, 6, 7} * 0x0202020202020202 + 0x0403020103020100);
    size_t kept = 0;
    for (size_t i = 0; i < count; i += 16) {
        __mmask16 present = _bzhi_u32(0xFFFF, count - i < 16 ? count - i : 16);
        __m512i bytes = _mm512_castsi256_si512(_mm256_loadu_si256((const __m256i*)(text + i)));
        __m512i grams = _mm512_permutexvar_epi8(places, bytes);
        __m512i mixed = _mm512_mullo_epi32(grams, _mm512_set1_epi32(GRAM_FACTOR));
        __mmask16 chosen = _mm512_mask_cmplt_epu32_mask(present, mixed, _mm512_set1_epi32(1 << 30));
        _mm512_storeu_si512(ids + kept, _mm512_maskz_compress_epi32(chosen, grams));
        kept += __builtin_popcount(chosen);
    }
    for (__m256i* some = (__m256i*)ids; some < (__m256i*)(ids + kept); some++)
        _mm256_storeu_si256(some, to_ids(seed + (Eight)_mm512_cvtepu32_epi64(_mm256_loadu_si256(some))));
    return kept;
}
#else
#define has_avx512() 0
#define split_wide(text, size, done, edges, count, most) (count)
#define hash_wide(text, words, count, seed, ids, pairs)
#define grams_wide(text, count, seed, ids) 0
#endif
