# Part of html.pyx: the declarations of CSS that can hide text, or show it again.

cdef enum:  # properties
    DISPLAY  # one of the values below
    FONT_SIZE  # pixels or, if negative, a multiple of the parent's
    COLOR
    BACKGROUND
    OPACITY
    FILTER  # the opacity that it gives
    ZOOM  # a factor
    TOP  # pixels, as are the next six; these four are AUTO if they say nothing
    RIGHT
    BOTTOM
    LEFT
    MARGIN_LEFT
    MARGIN_TOP
    INDENT
    POSITION  # one of the values below
    # From here on 1 helps to hide, and 0 does not.
    VISIBILITY
    HEIGHT
    MAX_HEIGHT
    WIDTH
    MAX_WIDTH
    OVERFLOW
    CLIP
    CLIP_PATH
    TRANSFORM
    SCALE
    CONTENT_VISIBILITY
    LINE_HEIGHT
    Z_INDEX
    DIRECTION  # right to left
    UNICODE_BIDI  # an override
    # And from here on 1 helps to show.
    PICTURE
    OUTLINE
    MIN_HEIGHT
    PADDING
    PROPERTIES  # at most 64: `Style.declared` has a bit for each
    # These set some of the above.
    FONT_SHORTHAND
    BACKGROUND_SHORTHAND
    MARGIN_SHORTHAND
    INSET_SHORTHAND

cdef enum:
    NONE, INLINE, INLINE_BLOCK, BLOCK, TABLE_PART

cdef enum:
    STATIC, RELATIVE, ABSOLUTE

cdef enum:
    TINY = 4  # pixels: smaller text cannot be read, nor any in a smaller box
    SUBPIXEL = 2  # the value of a size between 0 and half a pixel, which no honest layout asks for
    FAR_BEFORE = -500  # pixels from the page's left
    FAR_ABOVE = -900
    FAR_AFTER = 3000

cdef enum:  # Of two declarations the one of higher rank holds, and else the later.
    RULE_RANK = 1  # times the specificity, and above an attribute's
    INLINE_RANK = 1 << 29
    IMPORTANT_RANK = 1 << 30

cdef double INHERIT = 1e100, AUTO = INHERIT  # either stands for no value of its own


cdef struct Declaration:
    double value
    int property
    bint is_important


cdef Name PROPERTY_NAMES[512]  # one more than each
enter(PROPERTY_NAMES, "display", DISPLAY + 1)
enter(PROPERTY_NAMES, "font-size", FONT_SIZE + 1)
enter(PROPERTY_NAMES, "color -webkit-text-fill-color", COLOR + 1)
enter(PROPERTY_NAMES, "background-color", BACKGROUND + 1)
enter(PROPERTY_NAMES, "opacity", OPACITY + 1)
enter(PROPERTY_NAMES, "filter", FILTER + 1)
enter(PROPERTY_NAMES, "zoom", ZOOM + 1)
enter(PROPERTY_NAMES, "left inset-inline-start", LEFT + 1)
enter(PROPERTY_NAMES, "top inset-block-start", TOP + 1)
enter(PROPERTY_NAMES, "margin-left margin-inline-start", MARGIN_LEFT + 1)
enter(PROPERTY_NAMES, "margin-top margin-block-start", MARGIN_TOP + 1)
enter(PROPERTY_NAMES, "text-indent", INDENT + 1)
enter(PROPERTY_NAMES, "position", POSITION + 1)
enter(PROPERTY_NAMES, "visibility", VISIBILITY + 1)
enter(PROPERTY_NAMES, "height block-size", HEIGHT + 1)
enter(PROPERTY_NAMES, "max-height max-block-size", MAX_HEIGHT + 1)
enter(PROPERTY_NAMES, "width inline-size", WIDTH + 1)
enter(PROPERTY_NAMES, "max-width max-inline-size", MAX_WIDTH + 1)
enter(PROPERTY_NAMES, "overflow overflow-x overflow-y", OVERFLOW + 1)
enter(PROPERTY_NAMES, "clip", CLIP + 1)
enter(PROPERTY_NAMES, "clip-path", CLIP_PATH + 1)
enter(PROPERTY_NAMES, "transform -webkit-transform", TRANSFORM + 1)
enter(PROPERTY_NAMES, "scale", SCALE + 1)
enter(PROPERTY_NAMES, "content-visibility", CONTENT_VISIBILITY + 1)
enter(PROPERTY_NAMES, "line-height", LINE_HEIGHT + 1)
enter(PROPERTY_NAMES, "z-index", Z_INDEX + 1)
enter(PROPERTY_NAMES, "direction", DIRECTION + 1)
enter(PROPERTY_NAMES, "unicode-bidi", UNICODE_BIDI + 1)
enter(PROPERTY_NAMES, "background-image", PICTURE + 1)
enter(PROPERTY_NAMES, "text-shadow -webkit-text-stroke -webkit-background-clip", OUTLINE + 1)
enter(PROPERTY_NAMES, "min-height min-block-size", MIN_HEIGHT + 1)
enter(PROPERTY_NAMES, "padding-bottom", PADDING + 1)
enter(PROPERTY_NAMES, "font", FONT_SHORTHAND + 1)
enter(PROPERTY_NAMES, "background", BACKGROUND_SHORTHAND + 1)
enter(PROPERTY_NAMES, "margin", MARGIN_SHORTHAND + 1)
enter(PROPERTY_NAMES, "inset", INSET_SHORTHAND + 1)
enter(PROPERTY_NAMES, "right", RIGHT + 1)
enter(PROPERTY_NAMES, "bottom", BOTTOM + 1)


cdef int clean_css(Span css, Buffer* out) except -1 nogil:
    """Copy CSS to `out`, with comments as spaces and escapes as letters.

    Punctuation that is no syntax, being quoted, escaped or in an address, gets its top bit set.
    """
    out.size = 0
    cdef uint8_t* to = reserve(out, length(css))
    cdef const uint8_t* p = css.start
    cdef uint8_t c, closer = 0
    cdef int code, digits
    while p < css.end:
        c = p[0]
        p += 1
        if c == b"\\" and p < css.end:
            code = digits = 0
            while digits < 6 and p < css.end and hex_digit(p[0]) >= 0:
                code, digits, p = 16 * code + hex_digit(p[0]), digits + 1, p + 1
            c = min(code, 255) if digits else p[0]
            p += not digits or (p < css.end and is_space(p[0]))
            c |= 0 if is_word_byte(c) or c in b"-_" else 128
        elif closer:
            if c == closer or (c == 10 and closer != b")"):
                closer = 0
            elif not is_word_byte(c):
                c |= 128
        elif c > b"/":
            pass
        elif c in b"\"'":
            closer = c
        elif c == b"(" and to - out.data >= 3 and starts(span(to - 3, to), "url"):
            p = skip_spaces(p, css.end)
            closer = 0 if p < css.end and p[0] in b"\"'" else b")"
        elif c == b"/" and p < css.end and p[0] == b"*":
            p = first(span(search(span(p + 1, css.end), "*/"), css.end), 2).end
            c = b" "
        to[0] = c
        to += 1
    out.size = to - out.data
    return 0


cdef inline int declare(Buffer* out, int property, double value) except -1 nogil:
    (<Declaration*>reserve(out, sizeof(Declaration)))[0] = Declaration(value, property, False)
    out.size += sizeof(Declaration)
    return 0


cdef int declare_font_size(Span word, Buffer* out) except -1 nogil:
    """Declare a font size. Return whether the word is one."""
    cdef double size
    if read_length(word, MEDIUM / 100.0, &size):
        if size < 0 and word.end[-1] != b")":
            return False
        size = max(size, 0.0)
        if word.end[-1] == b"%" or is_relative(word):
            size /= -MEDIUM
    elif one_of(word, "smaller larger "):
        size = -1
    elif one_of(word, "xx* x-* small medium large calc* clamp* min* max* "):
        size = MEDIUM
    else:
        return False
    declare(out, FONT_SIZE, size)
    return True


cdef inline bint is_relative(Span size) noexcept nogil:
    cdef double number
    return take_number(&size, &number) and one_of(size, "em ex ch ")


cdef int declare_background(Span value, Buffer* out) except -1 nogil:
    cdef int64_t color = TRANSPARENT, found
    cdef bint has_picture = False
    while length(strip(value)):
        found = read_color(take_word(&value))
        has_picture |= found == UNKNOWN
        if found not in (UNKNOWN, INVALID):
            color = found
    declare(out, PICTURE, has_picture)
    return declare(out, BACKGROUND, color)


cdef bint transforms_away(Span value) noexcept nogil:
    cdef Span word, rest
    cdef double number
    while length(strip(value)):
        word = take_word(&value)
        rest = arguments(word)
        while read_length(take_word(&rest), 10, &number):
            if starts(word, "scale") and fabs(number) < 0.2:
                return True
            if starts(word, "translate") and not 2 * FAR_BEFORE < number < FAR_AFTER:
                return True
    return False


cdef bint clips_away(Span word) noexcept nogil:
    cdef Span rest = arguments(word)
    cdef double edges[4]
    cdef int count = 0
    while count < 4 and read_length(take_word(&rest), 10, edges + count):
        count += 1
    if starts(word, "rect("):
        return count == 4 and min(edges[2] - edges[0], edges[1] - edges[3]) < TINY
    if starts(word, "inset("):
        return count > 0 and edges[0] + edges[2 * (count > 2)] >= 1000
    return starts(word, "circle(") and count > 0 and edges[0] < TINY


cdef int declare_sides(bint is_inset, Span rest, Buffer* out) except -1 nogil:
    """The top, right, bottom and left. One that is not given is as its opposite, or as the top."""
    cdef double sides[4]
    cdef Span word
    cdef int i
    for i in range(4):
        word = take_word(&rest)
        if i and not length(word):
            sides[i] = sides[max(i - 2, 0)]
        elif not read_length(word, 10, &sides[i]):
            sides[i] = AUTO if is_inset else 0
        if is_inset:
            declare(out, TOP + i, sides[i])
    if not is_inset:
        declare(out, MARGIN_TOP, sides[0])
        declare(out, MARGIN_LEFT, sides[3])
    return 0


cdef int declare_value(int property, Span value, Buffer* out) except -1 nogil:
    """Append the declarations that a value makes: none, if browsers would refuse it."""
    cdef Span rest = value, word = take_word(&rest)
    cdef double number = 0
    cdef int i
    cdef bint is_alone = rest.start == rest.end
    if length(word) == 0:
        return 0
    if lower(word.start[0]) in b"iurv" and one_of(word, "inherit initial unset revert* var* "):
        property = FONT_SIZE if property == FONT_SHORTHAND else property
        property = BACKGROUND if property == BACKGROUND_SHORTHAND else property
        if property >= PROPERTIES:
            return 0
        if TOP <= property <= LEFT and starts(word, "initial"):
            return declare(out, property, AUTO)
        return declare(out, property, harmless(property) if one_of(word, "ini* var* ") else INHERIT)
    if property == COLOR or property == BACKGROUND:
        number = read_color(word)
        return declare(out, property, number) if is_alone and number != INVALID else 0
    if property == FONT_SIZE:
        return declare_font_size(word, out) if is_alone else 0
    if property == DISPLAY:
        if equals(word, "none"):
            return declare(out, DISPLAY, NONE) if is_alone else 0
        if one_of(word, "inline contents ruby "):
            return declare(out, DISPLAY, INLINE)
        if one_of(word, "inline-block inline-table inline-flex inline-grid "):
            return declare(out, DISPLAY, INLINE_BLOCK)
        if one_of(word, "block flex grid list-item flow-root -webkit-box -webkit-flex "):
            return declare(out, DISPLAY, BLOCK)
        return declare(out, DISPLAY, TABLE_PART) if one_of(word, "table table-* ") else 0
    if property == FONT_SHORTHAND:  # a number without a unit is a weight; a family must follow
        while length(strip(rest)):
            if not (length(word) == 3 and is_digit(word.end[-1])) and declare_font_size(word, out):
                rest.start = min(find(value, b"/") + 1, value.end)
                return declare(out, LINE_HEIGHT, is_flat_line(take_word(&rest)))
            word = take_word(&rest)
        return 0
    if property == BACKGROUND_SHORTHAND:
        return declare_background(value, out)
    if property == MARGIN_SHORTHAND or property == INSET_SHORTHAND:
        return declare_sides(property == INSET_SHORTHAND, value, out)
    if TOP <= property <= INDENT:
        if not read_length(word, 10, &number):
            number = AUTO if property <= LEFT else 0
        return declare(out, property, number)
    if property == ZOOM:  # browsers take 0 for 1
        if is_alone and read_length(word, 0.01, &number) and number >= 0:
            return declare(out, ZOOM, number if number else 1)
        return declare(out, ZOOM, 1) if equals(word, "normal") else 0
    if property == OPACITY or (property == FILTER and starts(word, "opacity(")):
        word = strip(arguments(word)) if property == FILTER else word
        if not (is_alone and read_length(word, 0.01, &number)):
            return 0
        return declare(out, property, min(max(number, 0.0), 1.0))
    if property == VISIBILITY and not (is_alone and one_of(word, "visible hidden collapse ")):
        return 0
    return declare(out, property, keyword_value(property, word, value))


cdef bint is_flat_line(Span height) noexcept nogil:
    """Whether a line of this height is too low to read. A bare number is a factor."""
    cdef Span unit = height
    cdef double number
    if take_number(&unit, &number) and length(unit) == 0:
        return 0 <= number * MEDIUM < TINY
    return read_length(height, MEDIUM / 100.0, &number) and 0 <= number < TINY


cdef double keyword_value(int property, Span word, Span value) noexcept nogil:
    cdef double number
    if HEIGHT <= property <= MAX_WIDTH:
        if not (read_length(word, 10, &number) and 0 <= number < TINY):
            return 0
        return SUBPIXEL if 0 < number < 0.5 else 1
    if property == LINE_HEIGHT:
        return is_flat_line(word)
    if property == Z_INDEX:
        return read_length(word, 0, &number) and number < 0
    if property == DIRECTION or property == UNICODE_BIDI:
        return one_of(word, "rtl bidi-override isolate-override ")
    if property == MIN_HEIGHT or property == PADDING:
        return read_length(word, 10, &number) and number >= 2 * TINY
    if property == POSITION:
        return ABSOLUTE if one_of(word, "absolute fixed ") else equals(word, "relative")
    if property == OVERFLOW:
        return one_of(word, "hidden clip auto scroll ")
    if property == CLIP or property == CLIP_PATH:
        return clips_away(word)
    if property == TRANSFORM:
        return transforms_away(value)
    if property == SCALE:
        return read_length(word, 0.01, &number) and fabs(number) < 0.2
    if property == PICTURE:
        return find(value, b"(") < value.end
    if property == OUTLINE:
        return not equals(value, "none")
    return property == FILTER or one_of(word, "hidden collapse ")


cdef double harmless(int property) noexcept nogil:
    """A value that hides nothing, for where the real one is not known."""
    if property == COLOR or property == BACKGROUND:
        return UNKNOWN
    if property == FONT_SIZE:
        return MEDIUM
    return property in (DISPLAY, OPACITY, FILTER, ZOOM) or property >= PICTURE


cdef int read_declarations(Span css, Buffer* out) except -1 nogil:
    """Append the declarations that matter, from CSS that `clean_css` has been over."""
    cdef Span whole, value
    cdef const uint8_t* mark
    cdef int property
    cdef size_t start
    while css.start < css.end:
        whole = span(css.start, find(css, b";"))
        css.start = whole.end + (whole.end < css.end)
        mark = find(whole, b":")
        property = <int>look_up(PROPERTY_NAMES, strip(span(whole.start, mark))) - 1
        if property < 0 or mark == whole.end:
            continue
        value, start = span(mark + 1, whole.end), out.size
        mark = find(value, b"!")
        if mark < value.end and not equals(strip(span(mark + 1, value.end)), "important"):
            continue
        declare_value(property, strip(span(value.start, mark)), out)
        while start < out.size:
            (<Declaration*>(out.data + start)).is_important = mark < value.end
            start += sizeof(Declaration)
    return 0
