"""The `weighted` method: a row's score, and the weight with which it enters the matrix."""

from libc.math cimport ceil, exp, sqrt
from libc.stdint cimport int64_t
from libc.stdlib cimport free

from spamnb._batch cimport Batch
from spamnb._bytes cimport Buffer, borrow, contents
from spamnb._core cimport row_log_odds
from spamnb._rows cimport unpack
from spamnb._table cimport Row, Table, as_row

cdef double P[16]
def knobs(values):
    for i, v in enumerate(values):
        P[i] = v
knobs([3, 0.02, 20, 0.5, 1])

cdef enum:
    MAX_WEIGHT = 4096


cpdef double score(double log_odds, size_t tokens) noexcept nogil:
    return log_odds / (P[0] * sqrt(tokens)) if tokens else 0


cpdef double logistic(double score) noexcept nogil:
    return 1 / (1 + exp(-score))


cdef double margin(Table table, Row row, int label) noexcept nogil:
    """The score, positive on the side of the row's own class."""
    return (2 * label - 1) * score(row_log_odds(table, row, True), row.size)


cdef int weight_for(double margin, size_t tokens) noexcept nogil:
    cdef double error = logistic(-margin)
    if error < P[1] or tokens == 0:
        return 0
    return <int>ceil(P[2] * error * sqrt(500.0 / tokens))


def learn_row(Table table not None, bytes ids not None, bint label):
    """Add a row, heavily enough that it scores on its own side. Return its weight."""
    cdef Row row = as_row(borrow(ids))
    cdef int weight = 0, more = weight_for(margin(table, row, label), row.size)
    while more:
        table.add_row(row, label, more, True)
        table.rows[label] -= weight > 0
        weight += more
        more = weight // 2 + 1 if weight < MAX_WEIGHT and margin(table, row, label) <= 0 else 0
    return weight


def replay(Table table not None, packed_rows, labels, weights):
    """Go once through the rows, adding to each the weight that it lacks. Return their margins."""
    cdef Batch batch = Batch(packed_rows)
    cdef Buffer ids = Buffer(NULL, 0, 0)
    cdef Row row
    cdef int label, more
    cdef double found
    margins = []
    try:
        for i in range(batch.count):
            label = labels[i] != 0
            unpack(batch.inputs[i], &ids)
            row = as_row(contents(&ids))
            found = margin(table, row, label)
            margins.append(found)
            more = weight_for(found, row.size)
            if more:
                table.add_row(row, label, more, True)
                table.rows[label] -= weights[i] > 0
                weights[i] += more
    finally:
        free(ids.data)
    return margins
