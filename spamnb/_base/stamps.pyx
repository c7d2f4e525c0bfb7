"""Tell whether a file has changed. Each verdict asks that of a database's three files."""

from libc.errno cimport ENOENT, errno
from libc.stdint cimport int64_t, uint64_t
from libc.string cimport strlen

cdef extern from "Python.h":
    bytes PyUnicode_EncodeFSDefault(object text)

cdef extern from "<sys/stat.h>" nogil:
    """
    #ifdef __APPLE__
    #define st_mtim st_mtimespec
    #define st_ctim st_ctimespec
    #endif
    """
    struct timespec:
        int64_t tv_sec, tv_nsec

    struct Status "stat":
        uint64_t st_ino
        int64_t st_size
        timespec st_mtim, st_ctim

    int stat(const char* path, Status* status)


cdef nanoseconds(timespec time):
    return <object>time.tv_sec * 1_000_000_000 + time.tv_nsec


def file_stamp(str path not None):
    """Its size, its times of writing and of any change, and its inode. None if it is missing.

    `os.stat` would build every other field too, and an exception for a missing file.
    """
    cdef bytes encoded = PyUnicode_EncodeFSDefault(path)
    cdef const char* name = encoded
    cdef Status status
    cdef int error
    if strlen(name) != <size_t>len(encoded):
        raise ValueError("embedded null byte")
    with nogil:
        error = errno if stat(name, &status) else 0
    if error == ENOENT:
        return None
    if error:
        from os import strerror

        raise OSError(error, strerror(error), path)
    return status.st_size, nanoseconds(status.st_mtim), nanoseconds(status.st_ctim), status.st_ino
