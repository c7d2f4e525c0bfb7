# Part of html.pyx: how an element looks, from its parent, its attributes and the rules that match.

cdef enum:  # where the text of an element goes
    SHOWN
    BLANK  # hidden, but it leaves a gap
    ABSENT


cdef struct Look:
    int64_t color, background
    float size, zoom, opacity, x, y, indent
    bint is_gone  # no child can undo this
    bint is_invisible
    bint is_overprinted  # its lines have no height, and lie on one another
    bint is_right_to_left
    bint is_inert  # a style element in it has no effect
    int text


cdef struct Element:
    Tag tag
    Look look
    uint32_t first_key, key_end
    int parent  # for styles: what stands loose in a table belongs to the table's parent
    int table, paragraph  # the open ones that a tag here could close, or 0
    bint breaks, in_svg
    bint is_backwards  # it overrides the direction of its letters


cdef struct Style:  # the declarations that hold for an element
    uint64_t declared  # a bit for each property
    double values[<int>PROPERTIES]
    uint64_t ranks[<int>PROPERTIES]


cdef struct Notes:  # of a tag's attributes
    Span alt, media, type
    bint is_tiny  # a picture too small to show its alt text


cdef inline Element* element(Page* page, int number) noexcept nogil:
    return <Element*>page.elements.data + number


cdef inline void set_value(Style* style, int property, double value, uint64_t rank) noexcept nogil:
    if not style.declared >> property & 1 or rank >= style.ranks[property]:
        style.declared |= 1ULL << property
        style.values[property], style.ranks[property] = value, rank


cdef inline double value_of(const Style* style, int property, double otherwise) noexcept nogil:
    if style.declared >> property & 1 and style.values[property] != INHERIT:
        return style.values[property]
    return otherwise


cdef void apply(
    const Declaration* each, const Declaration* end, uint64_t rank, bint is_doubtful, Style* style
) noexcept nogil:
    cdef double value
    while each < end:
        value = harmless(each.property) if is_doubtful else each.value
        if not (is_doubtful and hides(each)):
            set_value(
                style, each.property, value,
                rank + (<uint64_t>IMPORTANT_RANK << 32) * each.is_important
            )
        each += 1


cdef inline bint hides(const Declaration* declaration) noexcept nogil:
    if declaration.property in (DISPLAY, FONT_SIZE, OPACITY):
        return declaration.value == 0
    return VISIBILITY <= declaration.property < PICTURE and declaration.value >= 1


cdef bint matches(Page* page, const uint64_t* first, const uint64_t* step, int at) noexcept nogil:
    """Whether the steps from `first` to `step` select element `at`."""
    cdef const Element* here = element(page, at)
    cdef const uint64_t* keys = <uint64_t*>page.keys.data
    cdef uint32_t i
    while step[0] != DESCENDANT and step[0] != CHILD:
        i = here.first_key
        while i < here.key_end and keys[i] != step[0]:
            i += 1
        page.steps_left -= 1 + i - here.first_key
        if i == here.key_end:
            return False
        if step == first:
            return True
        step -= 1
    while at > 0 and page.steps_left > 0:
        at = element(page, at).parent
        if matches(page, first, step - 1, at):
            return True
        if step[0] == CHILD:
            break
    return False


cdef void apply_rules(Page* page, int at, Style* style) noexcept nogil:
    cdef const Sheet* sheet = &page.sheet
    cdef const uint64_t* steps = <uint64_t*>sheet.steps.data
    cdef const Declaration* declarations = <Declaration*>sheet.declarations.data
    cdef const Rule* rule
    cdef uint64_t key
    cdef uint32_t i, number
    for i in range(element(page, at).first_key, element(page, at).key_end):
        key = (<uint64_t*>page.keys.data)[i]
        number = sheet.chains[key >> 56]
        while number and page.steps_left > 0:
            rule = <Rule*>sheet.rules.data + number - 1
            page.steps_left -= 1
            if rule.key == key and matches(
                page, steps + rule.first_step, steps + rule.last_step, at
            ):
                page.steps_left -= rule.declaration_end - rule.first_declaration
                apply(
                    declarations + rule.first_declaration,
                    declarations + rule.declaration_end,
                    <uint64_t>min(rule.specificity + RULE_RANK, <uint32_t>INLINE_RANK - 1) << 32
                    | number,
                    rule.is_doubtful,
                    style,
                )
            number = rule.before


cdef int unescape(Span* value, Page* page) except -1 nogil:
    if find(value[0], b"&") < value.end:
        page.unescaped.size = 0
        append_text(value[0], False, &page.escaped_letter, &page.unescaped)
        value[0] = contents(&page.unescaped)
    return 0


cdef int apply_inline(Span css, uint64_t rank, Page* page, Style* style) except -1 nogil:
    cdef Buffer* found = &page.sheet.declarations
    cdef size_t start = found.size
    unescape(&css, page)
    clean_css(css, &page.css)
    read_declarations(contents(&page.css), found)
    if found.size > start:
        apply(
            <Declaration*>(found.data + start), <Declaration*>(found.data + found.size), rank,
            False,
            style,
        )
    found.size = start
    return 0


cdef int append_keys(int attribute, Span value, Page* page) except -1 nogil:
    cdef Span name
    unescape(&value, page)
    if attribute == ID:
        return append_key(&page.keys, key_of(c"#" << 8, value))
    while value.start < value.end and page.keys.size < MAX_KEY_BYTES:
        name.start = name.end = skip_spaces(value.start, value.end)
        while name.end < value.end and not is_space(name.end[0]):
            name.end += 1
        append_key(&page.keys, key_of(c"." << 8, name))
        value.start = name.end
    return 0


cdef int apply_attribute(
    int attribute, Span name, Span value, const Element* here, Page* page, Style* style
) except -1 nogil:
    cdef uint32_t tag = here.tag.kind & TAG
    cdef bint has_background = tag == BODY or TABLE <= tag <= CELL
    cdef int64_t color = INVALID
    cdef double number
    if attribute == STYLE_ATTRIBUTE:
        apply_inline(value, <uint64_t>INLINE_RANK << 32, page, style)
    elif attribute == CLASS or attribute == ID:
        if page.sheet.rules.size:
            append_keys(attribute, value, page)
    elif attribute == SVG_PROPERTY and here.in_svg:
        number = 1
        if equals(name, "opacity"):
            read_fraction(strip(value), 1, &number)
            set_value(style, OPACITY, number, 0)
        elif equals(name, "visibility"):
            set_value(style, VISIBILITY, one_of(strip(value), "hidden collapse "), 0)
        elif equals(name, "font-size"):  # a drawing has its own scale
            read_length(strip(value), 1, &number)
            set_value(style, FONT_SIZE, MEDIUM if number > 0 else 0, 0)
        elif equals(strip(value), "none"):
            set_value(style, DISPLAY, NONE, 0)
    elif attribute == HIDDEN and not here.in_svg:
        set_value(style, DISPLAY, NONE, 0)
    elif attribute == DIR:
        if here.look.is_right_to_left or equals(strip(value), "rtl"):
            set_value(style, DIRECTION, equals(strip(value), "rtl"), 0)
    elif attribute == OPEN and tag == DIALOG:
        set_value(style, DISPLAY, BLOCK, 0)
    elif attribute == SIZE and tag == FONT and length(value):
        set_value(style, FONT_SIZE, MEDIUM, 0)
    elif attribute == BACKGROUND_ATTRIBUTE and has_background and length(strip(value)):
        set_value(style, PICTURE, True, 0)
    elif attribute == BGCOLOR and (has_background or equals(here.tag.name, "marquee")):
        color = legacy_color(value)
    elif attribute == COLOR_ATTRIBUTE and tag == FONT or attribute == TEXT_COLOR and tag == BODY:
        color = legacy_color(value)
    if color != INVALID:
        set_value(style, BACKGROUND if attribute == BGCOLOR else COLOR, color, 0)
    return 0


cdef inline bint is_clipped(const Style* style, int display, bint is_absolute) noexcept nogil:
    """Whether it is clipped or shrunk to nothing. Inline text and table cells outgrow a size."""
    if value_of(style, CLIP_PATH, 0) or (is_absolute and value_of(style, CLIP, 0)):
        return True
    if display == INLINE:
        return False
    if value_of(style, TRANSFORM, 0) or value_of(style, SCALE, 0):
        return True
    if value_of(style, CONTENT_VISIBILITY, 0):
        return True
    if display == TABLE_PART:
        return False
    if not value_of(style, OVERFLOW, 0):
        return SUBPIXEL in (value_of(style, HEIGHT, 0), value_of(style, MAX_HEIGHT, 0))
    if value_of(style, WIDTH, 0) or value_of(style, MAX_WIDTH, 0):
        return True
    return (value_of(style, HEIGHT, 0) or value_of(style, MAX_HEIGHT, 0)) and not (
        value_of(style, MIN_HEIGHT, 0) or value_of(style, PADDING, 0)
    )


cdef void apply_style(Element* here, const Style* style) noexcept nogil:
    """Apply a style to an element that has its parent's look so far."""
    cdef Look* look = &here.look
    cdef uint32_t kind = here.tag.kind
    cdef int usual = (
        TABLE_PART if TABLE <= kind & TAG <= CELL else BLOCK if kind & BREAKS else INLINE
    )
    cdef int display = <int>value_of(style, DISPLAY, usual)
    cdef int position = <int>value_of(style, POSITION, STATIC)
    cdef double size = value_of(style, FONT_SIZE, -1)
    cdef int64_t color = <int64_t>value_of(style, COLOR, CURRENT)
    cdef int64_t background = <int64_t>value_of(style, BACKGROUND, TRANSPARENT)
    if position == ABSOLUTE and display != NONE:
        display, look.background = BLOCK, UNKNOWN  # it may lie over anything
    # Newsletters set the size to 0 to close the gaps between columns, which stay apart.
    here.breaks = display >= BLOCK or kind & VOID and kind & BREAKS or (
        look.size < TINY and (display == INLINE_BLOCK or kind & TAG == A)
    )
    look.is_overprinted &= look.size >= TINY  # and with the size, the height of lines
    look.size = min(size if size >= 0 else -size * look.size, 1e6)
    look.zoom = min(look.zoom * value_of(style, ZOOM, 1), 1e6)
    look.opacity *= value_of(style, OPACITY, 1) * value_of(style, FILTER, 1)
    if value_of(style, OUTLINE, 0):
        look.color = UNKNOWN
    elif color != CURRENT:
        look.color = color
    if value_of(style, PICTURE, 0):
        look.background = UNKNOWN
    elif background != TRANSPARENT:
        look.background = paint(
            look.color if background == CURRENT else background, look.background
        )
    if position != STATIC:
        # Of two opposite offsets, that of the side holds at which the parent's lines begin.
        if look.is_right_to_left:
            look.x -= value_of(style, RIGHT, -value_of(style, LEFT, 0))
        else:
            look.x += value_of(style, LEFT, -value_of(style, RIGHT, 0))
        look.y += value_of(style, TOP, -value_of(style, BOTTOM, 0))
        look.is_gone |= value_of(style, Z_INDEX, 0) != 0
    if display != TABLE_PART or kind & TAG == TABLE:
        look.x += value_of(style, MARGIN_LEFT, 0)
    if display != INLINE:
        look.y += value_of(style, MARGIN_TOP, 0)
        look.indent = value_of(style, INDENT, look.indent)
    if display != INLINE or not value_of(style, LINE_HEIGHT, 1):  # an inline only adds height
        look.is_overprinted = value_of(style, LINE_HEIGHT, look.is_overprinted) != 0
    look.is_right_to_left = value_of(style, DIRECTION, look.is_right_to_left) != 0
    here.is_backwards = look.is_right_to_left and value_of(style, UNICODE_BIDI, 0) != 0
    look.is_invisible = value_of(style, VISIBILITY, look.is_invisible) != 0
    look.is_gone |= display == NONE or is_clipped(style, display, position == ABSOLUTE)
    place_text(look)


cdef inline void place_text(Look* look) noexcept nogil:
    if look.is_gone or look.size * look.zoom < TINY or look.y <= FAR_ABOVE:
        look.text = ABSENT
    elif not FAR_BEFORE < look.x + look.indent < FAR_AFTER:
        look.text = ABSENT
    elif look.is_invisible or look.is_overprinted or is_faint(
        look.color, look.background, look.opacity
    ):
        look.text = BLANK
    else:
        look.text = SHOWN


cdef int style_element(int at, Tag* tag, Buffer* markup, Page* page, Notes* notes) except -1 nogil:
    """Read the attributes of `tag`, and give element `at`, which has its parent's look, its own.

    The first time, `markup` gets their names, and the page its links.
    """
    cdef Element* here = element(page, at)
    cdef Style style
    cdef Span name, value, address = span(NULL, NULL)
    cdef uint32_t attribute, seen = 0, kind = tag.kind
    cdef uint64_t hash
    cdef double number
    cdef bint is_frame = kind & TAG == IFRAME and not here.in_svg
    style.declared = 0
    if (kind & UNSEEN and not is_frame) or (kind & UNSEEN_IN_SVG and here.in_svg):
        set_value(&style, DISPLAY, NONE, 0)
    if kind & OWN_LOOK or kind & TAG == SVG:
        set_value(&style, COLOR, UNKNOWN, 0)
        set_value(&style, FONT_SIZE, MEDIUM, 0)
    if here.look.is_overprinted and (kind & OWN_LOOK or kind & TAG in (A, IMAGE, TABLE)):
        set_value(&style, LINE_HEIGHT, 0, 0)  # newsletters put buttons and pictures in such lines
    if kind & TAG == BDO:
        set_value(&style, UNICODE_BIDI, 1, 0)
    here.first_key = page.keys.size // 8
    if page.sheet.rules.size:
        append_key(&page.keys, ANY)
        append_key(&page.keys, tag.hash)
    while next_attribute(tag, &name, &value):
        hash = hash_lower(name)
        attribute = slot(ATTRIBUTES, hash).value
        if markup and attribute != GATEWAY_NOTE:
            append_name(markup, name)
        if page.sheet.reads_attributes and page.keys.size < MAX_KEY_BYTES:
            append_key(&page.keys, hash + c"[")
            append_key(&page.keys, key_of(hash + c"[", value))
        if attribute == ADDRESS:
            if address.start and markup:
                append_link(page, address, kind, here.look.is_gone)
            address = value
            if kind & TAG == A:  # links have a colour of their own
                set_value(&style, COLOR, UNKNOWN, 0)
        elif attribute == HANDLER:
            if markup:
                append_redirects(page, value)
        elif attribute == EXTENT:
            notes.is_tiny |= (
                kind & TAG == IMAGE and read_length(value, 10, &number) and number < TINY
            )
        elif attribute == SVG_PROPERTY or (attribute and not seen >> attribute & 1):
            seen |= 1U << attribute  # of two with one name the first holds
            if attribute == ALT:
                notes.alt = value
            elif attribute == MEDIA:
                notes.media = value
            elif attribute == TYPE:
                notes.type = strip(value)
            else:
                apply_attribute(attribute, name, value, here, page, &style)
    here.key_end = page.keys.size // 8
    if page.sheet.rules.size:
        apply_rules(page, at, &style)
    here.breaks, here.is_backwards = kind & BREAKS, False
    if kind & INERT and not (here.in_svg or is_frame):
        here.look.is_gone = here.look.is_inert = True
    if style.declared:
        apply_style(here, &style)
        notes.is_tiny |= value_of(&style, WIDTH, 0) + value_of(&style, HEIGHT, 0) > 0
    if address.start and markup:
        append_link(page, address, kind, here.look.is_gone)
    if is_frame:  # it shows the page at its address, and never what it holds
        here.look.is_gone = here.look.is_inert = True
        here.look.text = ABSENT
    return 0
