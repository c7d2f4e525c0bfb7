"""What the token schemes share: the tokens of links and structure, and the making of rows."""

from libc.stdlib cimport free

from spamnb._base.batch cimport Batch
from spamnb._base.bytes cimport (
    Buffer, Span, append, contents, equals, first, is_ascii, length, literal, starts,
    to_bytes,
)
from spamnb._message.mime cimport Part
from spamnb._message.reader cimport MAX_FIELD_BYTES, Reader
from spamnb._tokens.words cimport Tokens, add_joined, add_token, add_words, drop_repeats, release

cdef enum:  # what is read: more is slower, and no more accurate
    LINK_WORDS = 60
    WORDS_OF_LINK = 12
    MARKUP_WORDS = 100
    STRUCTURE_WORDS = 100


cdef int words_of_field(Span name) noexcept nogil:
    """A list's fields all say one thing, and would say it too loudly."""
    if starts(name, "list-"):
        return 3
    return 32 if equals(name, "received") or equals(name, "authentication-results") else 16


cdef class Tokenizer(Reader):
    """The reader does all the walking and decoding. A subclass adds the header and the text."""

    def __dealloc__(self):
        release(&self.tokens)
        free(self.names_seen.data)
        free(self.seen.data)

    cdef int tokenize(self, Span message, Buffer* out) except -1 nogil:
        """Append the message's row to `out`."""
        return 0

    cdef int start(self) except -1 nogil:
        self.tokens.named, self.previous = self.named, literal("")
        self.link_words, self.markup_words = LINK_WORDS, MARKUP_WORDS
        self.structure_words = STRUCTURE_WORDS
        return 0

    cdef int emit(self, Tokens* tokens, Buffer* out, bint repeats) except -1 nogil:
        """Move the tokens to `out`."""
        if not (repeats or self.named):
            drop_repeats(&tokens.ids, &self.seen)
        append(out, contents(&tokens.ids))
        if self.named:
            append(&self.names_seen, contents(&tokens.names))
        tokens.ids.size = tokens.names.size = 0
        return 0

    cdef int add_phrase(self, Tokens* tokens, Span kind, Span text, int limit) except -1 nogil:
        """Add the words and pairs of a short text. Return the number of words."""
        if not is_ascii(text):
            self.fold(&text, MAX_FIELD_BYTES)
        return add_words(tokens, kind, text, limit, True)

    cdef int add_order(self, Tokens* tokens, Span name) except -1 nogil:
        """A token for the name of the field before, and this one's."""
        return add_joined(tokens, literal("fields"), self.previous, name)

    cdef int on_trick(self, const char* name) except -1 nogil:
        return add_token(&self.tokens, literal("trick"), literal(name)) if self.has_structure else 0

    cdef int on_part(self, const Part* part, int place) except -1 nogil:
        self.previous = literal("")
        if not self.has_structure or self.structure_words <= 0:
            return 0
        cdef Span charset = part.charset
        self.structure_words -= 3
        if part.lost_boundary:
            self.on_trick("lost-boundary")
        add_token(&self.tokens, literal("part"), first(part.type, 100))
        if length(charset):
            add_token(&self.tokens, literal("charset"), charset)
        if length(part.encoding):
            add_token(&self.tokens, literal("encoding"), first(part.encoding, 40))
        return 0

    cdef int on_file_name(self, Span name) except -1 nogil:
        if self.has_structure and self.structure_words > 0:
            self.structure_words -= self.add_phrase(&self.tokens, literal("file"), name, 16)
        return 0

    cdef int on_markup(self, Span names, int place) except -1 nogil:
        if self.has_structure:
            self.markup_words -= self.add_phrase(
                &self.tokens, literal("html"), names, self.markup_words
            )
        return 0

    cdef bint wants_links(self, int place) noexcept nogil:
        return self.has_structure and self.link_words > 0

    cdef int on_link(self, Span link, int place) except -1 nogil:
        cdef int limit = min(<int>WORDS_OF_LINK, self.link_words)
        self.link_words -= 1 + self.add_phrase(&self.tokens, literal("url"), link, limit)
        return 0

    def rows(self, messages):
        cdef Batch batch = Batch(messages)
        cdef bytearray cuts = bytearray(batch.count)
        cdef char* cut = cuts
        cdef Py_ssize_t i
        with nogil:
            for i in range(batch.count):
                self.tokenize(batch.inputs[i], &batch.out)
                batch.ends[i], cut[i] = batch.out.size, self.cut_short
                self.most_read = max(self.most_read, length(batch.inputs[i]))
        return batch.results(), cuts

    def names(self, bytes raw not None):
        cdef Batch batch = Batch([raw])
        self.named = True
        with nogil:
            self.tokenize(batch.inputs[0], &batch.out)
        names = to_bytes(contents(&self.names_seen)).decode("utf-8", "backslashreplace")
        return to_bytes(contents(&batch.out)), names.split("\n")[:batch.out.size // 4]
