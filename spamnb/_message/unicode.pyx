"""Bring text to one form: UTF-8, NFKC, case-folded beyond ASCII, single spaces, nothing hidden."""

from libc.stdint cimport uint8_t, uint16_t, uint32_t, uint64_t
from libc.stdlib cimport free
from libc.string cimport memcpy, memset

from spamnb._base.bytes cimport (
    Buffer, Span, append, borrow, contents, equals, find, is_digit, is_letter, length, lower,
    one_of, reserve, span, to_bytes,
)

cdef enum:  # a character's flags
    KIND = 3
    KNOWN = 4
    INVISIBLE = 8
    COMBINING = 16
    STYLED = 32
    IN_WORD = 64
    LATIN = 128
    FOREIGN = 256  # a letter of another alphabet that can pass for Latin
    LOOSE = 512  # a mark that goes unless it composes with its letter
    TELLING = 1024  # a loose mark that is no Arabic vowel
    STRETCH = 2048
    OVERRIDE = 4096
    SIZE_SHIFT = 13  # the top three bits are the number of bytes

cdef enum:  # and these are met only in a text
    MIXED = 1 << 16
    STRAY = 1 << 17

cdef enum:  # how to map characters
    KEEP_FOREIGN = 1  # as they are: their case decides what they pass for
    COMPOSED = 2  # so marks that are left can be judged

cdef enum:
    MAX_MARKS = 8  # in a row; sorting a longer run, as composing must, takes quadratic time

cdef struct Character:
    uint8_t utf8[6]  # what it becomes; the last of a Latin letter is that letter without marks
    uint16_t flags

# Filled at first sight, so known characters need no GIL. One aligned word each: no torn reads.
cdef uint64_t CHARACTERS[0x110000]

include "unicode_ascii.pxi"
include "unicode_direction.pxi"
include "unicode_look_alikes.pxi"


cdef int recode(Span label, Span text, Buffer* out) except -1 with gil:
    from spamnb._message.charsets import to_utf8

    cdef bytes result = to_utf8(to_bytes(text), to_bytes(label).decode("ascii", "replace"))
    out.size = 0
    return append(out, borrow(result))


cdef int to_utf8(Span label, Span* text, Buffer* out) except -1 nogil:
    """Point `text` at its UTF-8 form, which replaces the contents of `out` if it differs."""
    if length(label) == 0 or equals(label, "us-ascii") or equals(label, "utf-8"):
        return 0
    cdef bint is_western = equals(label, "iso-8859-1") or equals(label, "windows-1252")
    if ascii_end(text[0]) == text.end and (is_western or find(text[0], 27) == text.end):
        if is_western or not one_of(label, "utf* ucs* unicode* hz* csunicode* iso-10646* "):
            return 0
    if is_western and text.start[0] < 0xEF:  # or it may have a byte-order mark
        recode_windows_1252(text[0], out)
    elif one_of(label, "utf8 ascii "):
        return 0
    else:
        recode(label, text[0], out)
    text[0] = contents(out)
    return 0


cdef bint is_unspaced(uint32_t code) noexcept:
    """Whether its script has no spaces: Thai, Lao, Myanmar, Khmer, kana, Han or Hangul."""
    return (
        0xE00 <= code < 0xF00 or 0x1000 <= code < 0x10A0 or 0x1780 <= code < 0x1800
        or 0x2E80 <= code < 0xA000 or 0xAC00 <= code < 0xD800 or 0xF900 <= code < 0xFB00
        or 0x20000 <= code < 0x40000
    )


cdef bint is_filler(uint32_t code) noexcept:
    """Whether it is a letter or a mark that draws nothing."""
    return (
        code in (0x34F, 0x115F, 0x1160, 0x17B4, 0x17B5, 0x3164, 0xFFA0)
        or 0x180B <= code < 0x1810 or 0xFE00 <= code < 0xFE10 or 0xE0100 <= code < 0xE01F0
    )


cdef bint is_loose(uint32_t code) noexcept:
    """Whether it is a mark that belongs to no one script, or only adorns Cyrillic."""
    return (
        0x300 <= code < 0x370 or 0x483 <= code < 0x48A or 0x1AB0 <= code < 0x1B00
        or 0x1DC0 <= code < 0x1E00 or 0x20D0 <= code < 0x2100 or 0xFE20 <= code < 0xFE30
    )


cdef bint is_arabic_vowel(uint32_t code) noexcept:
    return 0x64B <= code <= 0x652 or code == 0x670


cdef str styled_letter(uint32_t code, str name):
    """The letter that a small capital or the like stands for, where NFKC does not tell."""
    cdef const Confusable* twin = confusable_of(code)
    if name[:-1] in (
        "LATIN LETTER SMALL CAPITAL ",
        "NEGATIVE CIRCLED LATIN CAPITAL LETTER ",
        "NEGATIVE SQUARED LATIN CAPITAL LETTER ",
    ):
        return name[len(name) - 1].lower()
    if twin and code >= 0x250 and name.startswith("LATIN ") and not 0x1E00 <= code < 0x1F00:
        return chr(lower(twin.letter))  # phonetic signs: not the letters of a language
    return ""


cdef int describe(uint32_t code) except -1 with gil:
    import unicodedata

    cdef Character character = Character([0, 0, 0, 0, 0, 0], KNOWN)
    cdef uint64_t packed
    cdef str text = bytes([code]).decode("cp1252", "replace") if code < 160 else chr(code)
    cdef str category = unicodedata.category(text)
    cdef str plain = unicodedata.normalize("NFKC", unicodedata.normalize("NFKD", text).casefold())
    cdef str letter = ""
    if category in ("Ll", "Lu", "Lm", "So") and len(plain) == 1:
        letter = styled_letter(ord(plain), unicodedata.name(plain, ""))
    if letter:
        plain, category = letter, "Ll"
    elif category == "Lo" and 0xFB50 <= code < 0xFF00:
        plain = "".join([each for each in plain if not is_arabic_vowel(ord(each))])
    cdef bytes utf8 = plain.encode()
    if category == "Cf" or is_filler(code):
        utf8 = b""
        character.flags |= INVISIBLE | (OVERRIDE if code == 0x202E else 0)
    elif plain[0] == "\N{ARABIC TATWEEL}":
        utf8 = b""
        character.flags |= INVISIBLE | STRETCH
    elif category[0] == "Z" or plain[0] == " " or code in (0x2800, 0xFFFC, 0x1D159):  # blanks
        utf8, category = b" ", "Zs"
    elif len(utf8) > 6 or (category == "So" and len(plain) > 1):  # "™" is no part of a word
        utf8 = text.encode()
    elif unicodedata.category(plain[0])[0] == "M" or 0x1161 <= ord(plain[0]) < 0x1200:
        character.flags |= COMBINING | (LOOSE if is_arabic_vowel(code) else 0)
        character.flags |= LOOSE | TELLING if is_loose(code) else 0
    elif letter or (code >= 0x2100 and len(utf8) == 1 and plain.isalpha()):
        character.flags |= STYLED | LATIN
    elif category[0] == "L" and unicodedata.name(plain[0], "").startswith("LATIN "):
        character.flags |= LATIN
        letter = unicodedata.normalize("NFD", plain)[0]
        character.utf8[5] = ord(letter) if letter.isascii() and len(utf8) < 6 else 0
    elif category in ("Ll", "Lu", "Lt") or confusable_of(code):
        character.flags |= FOREIGN
    if category[0] in "LMN":
        character.flags |= IN_WORD | (WHOLE_WORD if is_unspaced(code) else LETTER)
    elif category == "So" and text != "\ufffd":
        character.flags |= WHOLE_WORD
    character.flags |= len(utf8) << SIZE_SHIFT
    memcpy(character.utf8, <const char*>utf8, len(utf8))
    memcpy(&packed, &character, 8)
    CHARACTERS[code] = packed
    return 0


cdef inline int read_character(
    const uint8_t** position, const uint8_t* end, Character* character
) except -1 nogil:
    """Step over one non-ASCII character, and return its code.

    A byte that is not UTF-8 is read as windows-1252.
    """
    cdef const uint8_t* p = position[0]
    cdef int size = 2 + (p[0] >= 0xE0) + (p[0] >= 0xF0), i
    cdef uint32_t code = p[0] & (0x7F >> size)
    cdef bint valid = 0xC2 <= p[0] <= 0xF4 and end - p >= size
    if valid:
        for i in range(1, size):
            valid &= p[i] >> 6 == 2
            code = code << 6 | (p[i] & 63)
    if not valid or code > 0x10FFFF or code >> 11 == 0x1B or code < 1U << 5 * size - 4:
        code, size = p[0], 1
    position[0] += size
    if CHARACTERS[code] == 0:
        describe(code)
    cdef uint64_t packed = CHARACTERS[code]
    memcpy(character, &packed, 8)
    return code


cdef int read_kind(const uint8_t** position, const uint8_t* end) except -1 nogil:
    cdef Character character
    read_character(position, end, &character)
    return character.flags & KIND


cdef int append_character(Buffer* out, uint32_t code) except -1 nogil:
    cdef uint8_t utf8[4]
    cdef int size = 1 + (code >= 0x80) + (code >= 0x800) + (code >= 0x10000), i
    for i in range(size - 1, 0, -1):
        utf8[i] = 0x80 | (code & 63)
        code >>= 6
    utf8[0] = code if size == 1 else code | 0xF00 >> size
    return append(out, span(utf8, utf8 + size))


cdef inline bint is_spelling_mark(uint32_t mark, const Character* base, int marks) noexcept nogil:
    """Whether an uncomposed mark is spelling: a Yoruba tone, a Russian stress, a folded İ."""
    if mark == 0x307:
        return marks == 1 and base.utf8[0] == b"i"
    return marks == 1 and mark in (0x300, 0x301, 0x303, 0x304) and base.utf8[0] >= 128


cdef inline int map_characters(Span text, size_t limit, int how, Buffer* out) except -1 nogil:
    """Map each character to its plain form, in `out`. Return the flags of those met."""
    out.size = 0
    cdef uint8_t* to = reserve(out, min(limit, 6 * length(text)) + BLOCK)
    cdef const uint8_t* p = text.start
    cdef const uint8_t* start
    cdef const uint8_t* last_end = NULL  # of the last character that is not ASCII
    cdef size_t size = 0, count
    cdef uint8_t c
    cdef int seen = 0, marks = 0, space, after_space = 1, code, flags, before
    cdef Character character, last
    while p < text.end and size < limit:
        c = p[0]
        if c < 128:
            if text.end - p >= BLOCK and size + BLOCK <= limit and not not_ascii(p) & 15:
                size += map_block(&p, to + size, &after_space)
                continue
            space = c <= 32
            to[size] = max(c, <uint8_t>32)
            size += 1 - (space & after_space)
            after_space = space
            p += 1
            continue
        if p != last_end:
            last.utf8[0] = c = 32 if after_space else to[size - 1]
            last.flags = IN_WORD | LATIN if is_letter(c) else IN_WORD if is_digit(c) else 0
            last.utf8[5] = marks = 0
        start, before = p, last.flags
        code = read_character(&p, text.end, &character)
        last_end, flags, count = p, character.flags, character.flags >> SIZE_SHIFT
        if flags & INVISIBLE:
            seen |= flags & OVERRIDE
            if before & IN_WORD:  # elsewhere it is innocent, as in most emoji
                seen |= flags & STRETCH or INVISIBLE
            flags = before
        elif flags & COMBINING:
            marks += 1
            seen |= COMBINING
            if marks > MAX_MARKS:
                continue
            if how & COMPOSED and (
                flags & LOOSE or before & (LATIN | FOREIGN) or not before & KIND
            ):
                if is_spelling_mark(code, &last, marks):
                    count *= (before & LATIN) != 0
                else:
                    count = 0
                    if before & (LATIN | FOREIGN) or (flags & TELLING and before & KIND == LETTER):
                        seen |= STRAY
                    if before & LATIN and last.utf8[5] and marks == 1:  # so are those that composed
                        size -= before >> SIZE_SHIFT
                        to[size] = last.utf8[5]
                        size += 1
            memcpy(to + size, &character, 8)
            size += count
            after_space &= count == 0
            flags = before
        elif not (character.utf8[0] == 32 and after_space):
            memcpy(to + size, &character, 8)
            if how & KEEP_FOREIGN and flags & FOREIGN and p - start > 1:
                count = p - start
                memcpy(to + size, start, count)
            size += count
            seen |= flags
            if (flags | before) & (LATIN | FOREIGN) == LATIN | FOREIGN:
                seen |= MIXED
            after_space, last, marks = character.utf8[0] == 32, character, 0
        if flags & FOREIGN and p < text.end and is_letter(p[0]):
            seen |= MIXED
    out.size = size - (size > 0 and after_space != 0)
    return seen


cdef int compose(size_t limit, int how, Buffer* text) except -1 with gil:
    import unicodedata

    words = to_bytes(contents(text)).decode().split(" ")  # most have no mark, and pass quickly
    cdef bytes composed = " ".join([unicodedata.normalize("NFC", word) for word in words]).encode()
    return map_characters(borrow(composed), limit, how | COMPOSED, text)


cdef int map_and_compose(Span text, size_t limit, int how, Buffer* out) except -1 nogil:
    cdef int seen = map_characters(text, limit, how, out)
    return seen | compose(limit, how, out) if seen & COMBINING else seen


cdef int normalize(Span text, size_t limit, Buffer* out) except -1 nogil:
    """Put about `limit` bytes of valid UTF-8 in `out`. Return the disguises that were undone."""
    cdef int seen = map_and_compose(text, limit, 0, out), disguises = 0
    cdef Buffer unmixed = Buffer(NULL, 0, 0)
    if seen & MIXED:
        try:  # a look-alike takes up to four bytes, and becomes one
            map_and_compose(text, 4 * limit, KEEP_FOREIGN, out)
            disguises = LOOK_ALIKE * unmix(contents(out), &unmixed)
            map_and_compose(contents(&unmixed), limit, 0, out)
        finally:
            free(unmixed.data)
    return (
        disguises | (HIDDEN_CHARACTER if seen & INVISIBLE else 0)
        | (STYLED_LETTER if seen & STYLED else 0) | (STRAY_MARK if seen & STRAY else 0)
        | (STRETCHED_WORD if seen & STRETCH else 0) | (OVERRIDDEN if seen & OVERRIDE else 0)
    )


cdef int is_valid_utf8(Span text) except -1 nogil:
    cdef Character character
    cdef const uint8_t* start
    while True:
        start = text.start = ascii_end(text)
        if start == text.end:
            return True
        read_character(&text.start, text.end, &character)
        if text.start == start + 1:
            return False
