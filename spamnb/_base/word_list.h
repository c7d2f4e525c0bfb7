/* Look a text up in a list of words. bytes.pxd describes the list. */

#include <stdint.h>
#include <string.h>

static inline int is_in_list(const uint8_t* text, size_t size, const char* words) {
    for (; *words; words++) {
        size_t i = 0;
        while (i < size && words[i] > '*' && (text[i] | (text[i] - 65U < 26) << 5) == words[i]) i++;
        if (words[i] == '*' || (words[i] == ' ' && i == size)) return 1;
        for (words += i; *words != ' ';) words++;
    }
    return 0;
}

/* Rule most texts out by their first byte and their size. For a constant list, the compiler works
   out which of those its prefixes and its whole words have. */
static inline __attribute__((always_inline)) int may_be_in_list(
    const uint8_t* text, size_t size, const char* words
) {
    size_t end = strlen(words), start = 0;
    uint64_t prefixes = 0, whole_words = 0;
    if (!__builtin_constant_p(end) || size == 0) return 1;
#pragma GCC unroll 256
    for (size_t i = 1; i < end; i++) {
        if (words[i] != ' ') continue;
        if (words[i - 1] == '*') prefixes |= 1ULL << (words[start] & 31);
        else whole_words |= 1ULL << ((words[start] & 31) + 11 * (i - start)) % 64;
        start = i + 1;
    }
    return (prefixes >> (text[0] & 31) | whole_words >> ((text[0] & 31) + 11 * size) % 64) & 1;
}

#define one_of(span, words) ({ \
    __typeof__(span) text_ = (span); \
    size_t size_ = text_.end - text_.start; \
    may_be_in_list(text_.start, size_, words) && is_in_list(text_.start, size_, words); \
})
