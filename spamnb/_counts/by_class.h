/* A number for each of the two classes, in one vector register. */

#include <stdint.h>

typedef double ByClass __attribute__((vector_size(16)));

#define by_class(of_class_0, of_class_1) ((ByClass){of_class_0, of_class_1})
#define of_class(numbers, label) ((numbers)[label])

#ifdef __SSE2__
#include <emmintrin.h>

/* SSE2 converts no unsigned numbers. A count as the low bits of 2^52 is the sum of the two. */
static inline ByClass counts_by_class(const uint32_t* counts) {
    __m128i sums = _mm_unpacklo_epi32(_mm_loadl_epi64((const __m128i*)counts), _mm_set1_epi32(0x43300000));
    return (ByClass)sums - 0x1p52;
}
#else
static inline ByClass counts_by_class(const uint32_t* counts) { return by_class(counts[0], counts[1]); }
#endif
