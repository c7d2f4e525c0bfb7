"""The `weighted` method: a row's score, and the weight with which it enters the matrix."""

from libc.math cimport ceil, exp, sqrt
from libc.stdlib cimport free

from spamnb._batch cimport Batch
from spamnb._bytes cimport Buffer, borrow, contents
from spamnb._core cimport row_log_odds
from spamnb._rows cimport unpack
from spamnb._table cimport Row, Table, as_row

cdef double SCORE_SCALE = 2  # makes logistic(score) a calibrated probability
cdef double MARGIN_SCALE = 3  # learning is less easily satisfied than that
cdef double LEAST_ERROR = 0.05  # a row with less gets no weight
cdef double RATE = 14  # the weight of a row of 500 tokens whose error is 1
cdef double SURPRISE = 1.5  # a margin this far below zero is more often a wrong label than news
cdef int SETTLED_ROWS = 30  # of each class; with fewer, nothing is a surprise
cdef int MAX_WEIGHT = 4096


def score(double log_odds, size_t tokens):
    return log_odds / (SCORE_SCALE * sqrt(tokens)) if tokens else 0.0


cpdef double logistic(double score) noexcept nogil:
    return 1 / (1 + exp(-score))


cdef double margin(Table table, Row row, int label) noexcept nogil:
    """Positive on the side of the row's own class."""
    return (2 * label - 1) * row_log_odds(table, row, True) / (MARGIN_SCALE * sqrt(row.size))


cdef int first_weight(Table table, Row row, double found) noexcept nogil:
    cdef double error = logistic(-found)
    if found < -SURPRISE and min(table.rows[0], table.rows[1]) >= SETTLED_ROWS:
        return 1
    return <int>ceil(RATE * error * sqrt(500.0 / row.size)) if error >= LEAST_ERROR else 0


cdef int enter(Table table, Row row, int label, int weight, bint only_if_wrong) except -1 nogil:
    """Raise a row's weight by its error, and on until it is on its own side. Return the weight."""
    if row.size == 0:
        return 0
    cdef double found = margin(table, row, label)
    cdef int more = 0 if only_if_wrong and found > 0 else first_weight(table, row, found)
    while more and weight < MAX_WEIGHT:
        table.add_row(row, label, more, True)
        table.rows[label] -= weight > 0  # it is still one row
        weight += more
        more = weight // 2 + 1 if found <= 0 and margin(table, row, label) <= 0 else 0
    return weight


def learn_row(Table table not None, bytes ids not None, bint label):
    """Add a new row to the table, and return its weight."""
    return enter(table, as_row(borrow(ids)), label, 0, False)


def replay(packed_rows, labels):
    """Learn rows in order, from nothing. Return the table and their weights."""
    cdef Batch batch = Batch(packed_rows)
    cdef Table table = Table(min(200 * batch.count, 400_000))
    cdef Buffer ids = Buffer(NULL, 0, 0)
    weights = [0] * batch.count
    try:
        for again in False, True:  # later rows may have pushed a corrected one back over
            for i in range(batch.count):
                if weights[i] or not again:
                    unpack(batch.inputs[i], &ids)
                    weights[i] = enter(table, as_row(contents(&ids)), labels[i], weights[i], again)
    finally:
        free(ids.data)
    return table, weights
