cimport cython
from libc.stdint cimport int64_t, uint32_t


@cython.final
cdef class Entry:  # entry.pyi explains the fields
    cdef public bytes digest
    cdef public int64_t label, weight, tokenizer, window_mask
    cdef public double time
    cdef bytes packed  # the row
    cdef readonly Py_ssize_t size
    cdef uint32_t kind  # of message, once the method has found it in the row; else 0
