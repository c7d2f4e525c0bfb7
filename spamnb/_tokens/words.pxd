from libc.stdint cimport uint32_t, uint64_t

from spamnb._base.bytes cimport Buffer, Span


cdef struct Tokens:  # starts zeroed; whoever declares it calls `release`
    Buffer ids  # one uint32 for each token, in order, repeats included
    Buffer names  # if `named`, a line for each id
    Buffer text  # for `find_words`
    Buffer words  # and a Word for each that it found
    uint64_t salt  # gives the same names other ids
    bint named


cdef struct Word:
    uint32_t start
    uint32_t end


cdef void release(Tokens* tokens) noexcept nogil
cdef int add_token(Tokens* tokens, Span kind, Span text) except -1 nogil
cdef int add_joined(Tokens* tokens, Span kind, Span text, Span second) except -1 nogil
cdef int find_words(Tokens* tokens, int limit) except -1 nogil
cdef int add_found(Tokens* tokens, Span kind, int start, int count, bint pairs) except -1 nogil
cdef int add_words(Tokens* tokens, Span kind, Span text, int limit, bint pairs) except -1 nogil
cdef int add_grams(Tokens* tokens, Span kind, Span text) except -1 nogil
cdef int add_some_grams(Tokens* tokens, Span kind, Span text) except -1 nogil
cdef int drop_repeats(Buffer* ids, Buffer* scratch) except -1 nogil
