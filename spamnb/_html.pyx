"""Take HTML apart into its visible text, its markup and its links."""

from libc.stdint cimport uint8_t, uint32_t

from spamnb._bytes cimport (
    Buffer, Span, append, borrow, equals, find, first, hex_digit, is_digit, is_letter, is_space,
    length, literal, lower, one_of, search, span, starts, strip, to_bytes,
)
from spamnb._unicode cimport append_character

cdef dict unescaped = {}  # the complete entities seen so far, of which HTML has about 2,000


cdef inline bint is_word_byte(uint8_t c) noexcept nogil:
    return is_letter(c) or is_digit(c) or c >= 128


cdef int append_rare_entity(Span entity, Buffer* out) except -1 with gil:
    cdef bytes name = to_bytes(entity), text = unescaped.get(name)
    if text is None:
        from html import unescape

        text = unescape(name.decode()).encode()
        if len(unescaped) < 4096:
            unescaped[name] = text
    return append(out, borrow(text))


cdef int read_number(Span* rest, Page* page, Buffer* out) except -1 nogil:
    """Decode `&#65;` or `&#x41;`; the semicolon is optional."""
    cdef int base = 16 if starts(rest[0], "&#x") else 10
    cdef const uint8_t* digits = rest.start + 2 + (base == 16)
    cdef const uint8_t* p = digits
    cdef uint32_t code = 0
    cdef uint8_t short_form[5]
    while p < rest.end and 0 <= hex_digit(p[0]) < base:
        code = min(code * base + hex_digit(p[0]), <uint32_t>0x110000)
        p += 1
    if p == digits:
        append(out, span(rest.start, p))
    elif 128 <= code < 160:  # browsers read these as windows-1252
        short_form[:] = [38, 35, 49, 48 + code // 10 % 10, 48 + code % 10]
        append_rare_entity(span(short_form, short_form + 5), out)
    else:
        page.escaped_letter |= code < 128 and is_letter(code)
        append_character(out, 0xFFFD if not 0 < code < 0x110000 or code >> 11 == 0x1B else code)
    rest.start = p + (digits < p < rest.end and p[0] == b";")
    return 0


cdef int append_text(Span text, bint is_link, Page* page, Buffer* out) except -1 nogil:
    cdef const uint8_t* p
    cdef Span entity
    while True:
        p = find(text, b"&")
        append(out, span(text.start, p))
        if p == text.end:
            return 0
        text.start = p
        if starts(text, "&#"):
            read_number(&text, page, out)
            continue
        p += 1
        while p < text.end and p - text.start < 34 and (is_letter(p[0]) or is_digit(p[0])):
            p += 1
        entity = span(text.start, p + (p < text.end and p[0] == b";"))
        text.start = entity.end
        if equals(entity, "&nbsp;"):
            append(out, literal(" "))
        elif equals(entity, "&amp;"):
            append(out, literal("&"))
        elif equals(entity, "&quot;"):
            append(out, literal('"'))
        elif length(entity) < 3 or (is_link and entity.end[-1] != b";"):
            append(out, entity)
        else:
            append_rare_entity(entity, out)


cdef inline int append_markup(Page* page, Span name) except -1 nogil:
    append(&page.markup, name)
    return append(&page.markup, literal(" "))


cdef int read_attributes(Span* rest, Page* page) except -1 nogil:
    """Read up to and over the `>` of a tag."""
    cdef const uint8_t* p = rest.start
    cdef const uint8_t* end = rest.end
    cdef Span name, value
    while True:
        while p < end and (is_space(p[0]) or p[0] == b"/"):
            p += 1
        if p == end or p[0] == b">":
            rest.start = p + (p < end)
            return 0
        name.start = p
        p += 1
        while p < end and not is_space(p[0]) and p[0] not in b"=>/":
            p += 1
        name.end = p
        append_markup(page, name)
        while p < end and is_space(p[0]):
            p += 1
        if p == end or p[0] != b"=":
            continue
        p += 1
        while p < end and is_space(p[0]):
            p += 1
        if p < end and p[0] in b"\"'":
            value = span(p + 1, find(span(p + 1, end), p[0]))
            p = value.end + (value.end < end)
        else:
            value.start = p
            while p < end and not is_space(p[0]) and p[0] != b">":
                p += 1
            value.end = p
        if equals(name, "href") or equals(name, "src") or equals(name, "action"):
            append_text(first(strip(value), 256), True, page, &page.links)
            append(&page.links, literal("\n"))


cdef const uint8_t* comment_end(Span comment) noexcept nogil:
    cdef const uint8_t* p = comment.start + 3
    while p < comment.end:
        p = find(span(p + 1, comment.end), b">")
        if p < comment.end and (starts(span(p - 2, p), "--") or starts(span(p - 3, p), "--!")):
            return p + 1
    return comment.end


cdef const uint8_t* closing_tag(Span text, const char* tag) noexcept nogil:
    text.start = find(text, b"<")
    while text.start < text.end and not starts(text, tag):
        text.start = find(span(text.start + 1, text.end), b"<")
    return text.start


cdef bint breaks_words(Span tag) noexcept nogil:
    """Any other tag, known or not, is laid out inline."""
    cdef uint8_t initial = lower(tag.start[0])
    if initial == b"t":
        return one_of(tag, "td tr table th tbody title thead tfoot textarea ")
    if initial < b"h":
        return one_of(
            tag,
            "br div center body blockquote dd dl dt form address article aside button caption "
            "details fieldset figcaption figure footer ",
        )
    return one_of(
        tag,
        "p img li hr html head ul ol h1 h2 h3 h4 h5 h6 pre input option select header iframe "
        "legend main marquee nav section summary ",
    )


cdef int read_tag(Span* rest, Page* page) except -1 nogil:
    """Read what begins with `<`."""
    cdef bint closing = starts(rest[0], "</")
    cdef Span name = span(rest.start + 1 + closing, rest.start + 1 + closing)
    if starts(rest[0], "<!--"):
        rest.start = comment_end(rest[0])
    elif name.start < rest.end and is_letter(name.start[0]):
        while name.end < rest.end and not is_space(name.end[0]) and name.end[0] not in b"/>":
            name.end += 1
        if not closing:
            append_markup(page, name)
        rest.start = name.end
        read_attributes(rest, page)
        if not closing and equals(name, "style"):
            rest.start = closing_tag(rest[0], "</style")
        elif not closing and equals(name, "script"):
            rest.start = closing_tag(rest[0], "</script")
        elif breaks_words(name):
            append(&page.text, literal(" "))
    elif closing or starts(rest[0], "<!") or starts(rest[0], "<?"):
        rest.start = find(rest[0], b">")
        rest.start += rest.start < rest.end
    else:
        append(&page.text, literal("<"))
        rest.start += 1
    return 0


cdef int read_html(Span html, Page* page) except -1 nogil:
    """Replace the contents of `page`."""
    cdef const uint8_t* p
    cdef size_t before
    page.text.size = page.markup.size = page.links.size = 0
    page.split_word = page.escaped_letter = False
    while html.start < html.end:
        p = find(html, b"<")
        before = page.text.size
        append_text(span(html.start, p), False, page, &page.text)
        if 0 < before < page.text.size and is_word_byte(page.text.data[before - 1]):
            page.split_word |= is_word_byte(page.text.data[before])
        html.start = p
        if p < html.end:
            read_tag(&html, page)
    return 0


cdef Span declared_charset(Span html) noexcept nogil:
    """The label in a `meta` tag, which browsers look for in the first 1,024 bytes."""
    html = first(html, 1024)
    cdef const uint8_t* p = min(search(html, "charset=") + 8, html.end)
    p += p < html.end and p[0] in b"\"'"
    html.start = p
    while p < html.end and (is_word_byte(p[0]) or p[0] in b"-_"):
        p += 1
    # A tag that could be read as ASCII is not in UTF-16, whatever it says.
    return literal("") if one_of(span(html.start, p), "utf* unicode* ") else span(html.start, p)
