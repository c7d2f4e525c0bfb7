"""What the training holds of one message, and the passes that a bulk change makes over many."""

cimport cython


@cython.no_gc
@cython.final
cdef class Entry:
    def __init__(
        self, bytes digest not None, label, weight, time, tokenizer, bytes row, window_mask=0
    ):
        self.digest, self.label, self.weight = digest, label, weight
        self.time, self.tokenizer, self.row = time, tokenizer, row
        self.window_mask = window_mask

    @property
    def row(self):
        return self.packed

    @row.setter
    def row(self, bytes row):
        self.packed, self.size, self.kind = row, 0 if row is None else len(row), 0

    def __reduce__(self):
        numbers = self.label, self.weight, self.time, self.tokenizer
        return Entry, (self.digest, *numbers, self.packed, self.window_mask)

    def with_row(self, bytes row):
        """A copy that has this row."""
        return Entry(
            self.digest, self.label, self.weight, self.time, self.tokenizer, row, self.window_mask
        )


def new_entries(rows, method, double now):
    """Entries without weight, from the digest, the label and the packed row of each."""
    revision_of = method.revision_of
    return [Entry(digest, label, 0, now, revision_of(row), row) for digest, label, row in rows]


def by_label(entries):
    """The ham, and the spam."""
    cdef list ham = [], spam = []
    for entry in entries:
        (spam if (<Entry?>entry).label else ham).append(entry)
    return [ham, spam]


def having_rows(entries):
    return [entry for entry in entries if (<Entry?>entry).size]


def without_weight(entries):
    return [entry for entry in entries if not (<Entry?>entry).weight]


def row_sizes(entries):
    return [(<Entry?>entry).size for entry in entries]


def interleave(entries):
    """Spread each class evenly through the other: the oldest first, and ties by digest."""
    from operator import attrgetter

    cdef list ham, spam, merged = []
    cdef Py_ssize_t i = 0, j = 0
    ham, spam = by_label(sorted(sorted(entries, key=attrgetter("digest")), key=attrgetter("time")))
    while i < len(ham) and j < len(spam):
        if (i + 0.5) / len(ham) <= (j + 0.5) / len(spam):
            merged.append(ham[i])
            i += 1
        else:
            merged.append(spam[j])
            j += 1
    return merged + ham[i:] + spam[j:]
