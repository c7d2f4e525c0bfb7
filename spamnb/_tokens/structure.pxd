from spamnb._base.bytes cimport Buffer, Span
from spamnb._message.reader cimport Reader
from spamnb._tokens.words cimport Tokens


cdef class Tokenizer(Reader):
    cdef Tokens tokens  # links and structure go here
    cdef Buffer names_seen  # if `named`, a line for each id that `tokenize` gave
    cdef Buffer seen
    cdef readonly size_t most_read  # the bytes of its largest message
    cdef Span previous
    cdef bint named, has_structure
    cdef int link_words, markup_words, structure_words

    cdef int tokenize(self, Span message, Buffer* out) except -1 nogil
    cdef int start(self) except -1 nogil
    cdef int add_phrase(self, Tokens* tokens, Span kind, Span text, int limit) except -1 nogil
    cdef int add_order(self, Tokens* tokens, Span name) except -1 nogil
    cdef int emit(self, Tokens* tokens, Buffer* out, bint repeats) except -1 nogil


cdef int words_of_field(Span name) noexcept nogil
