"""The naive Bayes kernel: on dense matrices, and in the sparse form that the filter runs.

Class 1 is spam. For a class c and a word w:

    pcVect[w] = ln((1 + the count of w in c) / (2.0 + the count of all words in c))
"""

cimport cython
from libc.math cimport log, sqrt
from libc.stdint cimport uint32_t

from spamnb._base.batch cimport Batch
from spamnb._base.bytes cimport reserve
from spamnb._counts.table cimport (
    STRETCH, Row, Slot, Slots, Table, as_row, expect, expect_stretch, find_slots, stretch_of,
)

cdef extern from "_counts/by_class.h" nogil:
    ctypedef double ByClass  # two numbers, one for each class; arithmetic works on both at once
    ByClass by_class(double of_class_0, double of_class_1)
    ByClass counts_by_class(const uint32_t* counts)
    double of_class(ByClass numbers, int label)

cdef double FIRST_NUMERATOR = 1, FIRST_DENOMINATOR = 2.0


@cython.binding(True)
def trainNB0(trainMatrix, trainCategory):
    """Return (p0Vect, p1Vect, pAbusive) for rows of word counts and their labels, 0 or 1."""
    import numpy as np

    from spamnb._counts.arrays import sum_by_class

    counts, labels = sum_by_class(trainMatrix, trainCategory)
    numerators = FIRST_NUMERATOR + counts
    denominators = FIRST_DENOMINATOR + counts.sum(axis=1, keepdims=True)
    p0Vect, p1Vect = np.log(numerators / denominators)
    return p0Vect, p1Vect, float(labels.mean())


@cython.binding(True)
def classifyNB(vec2Classify, p0Vec, p1Vec, pClass1):
    """Return 1 if a vector of word counts is likelier in class 1, else 0. A tie is 0."""
    from spamnb._counts.arrays import read_vectors

    vector, p0, p1, p_class_1 = read_vectors(vec2Classify, p0Vec, p1Vec, pClass1)
    cdef double class_1 = vector @ p1 + log(p_class_1)
    cdef double class_0 = vector @ p0 + log(1 - p_class_1)
    return int(class_1 > class_0)


cdef Terms shared_terms(Table table, bint balanced) noexcept nogil:
    """Balancing scales both classes' totals to their geometric mean."""
    cdef double total_0 = table.totals[0], total_1 = table.totals[1]
    cdef Terms terms = Terms(table.slots, Slots(NULL, 0), [1, 1], 0, 0)
    if min(total_0, total_1, table.rows[0], table.rows[1]) <= 0:
        return terms
    terms.prior = log(<double>table.rows[1] / table.rows[0])
    if balanced:
        terms.scales[:] = [sqrt(total_1 / total_0), sqrt(total_0 / total_1)]
    else:
        terms.denominators = log((FIRST_DENOMINATOR + total_0) / (FIRST_DENOMINATOR + total_1))
    return terms


cdef Terms ballasted_terms(Table table, Table base, double unit) noexcept nogil:
    """Counts are in units of `unit`. If spam has the larger total, both are scaled to their
    geometric mean; else a column that no message has evens the totals. The prior is one half.
    """
    cdef double total_0 = table.totals[0], total_1 = table.totals[1], scale = 1
    cdef Slots more = Slots(NULL, 0)
    if base is not None:
        more, total_0, total_1 = base.slots, total_0 + base.totals[0], total_1 + base.totals[1]
    if total_1 > total_0 > 0:
        scale = sqrt(total_1 / total_0)
    return Terms(table.slots, more, [unit * scale, unit / scale], 0, 0)


cdef inline double add_stretch(
    const Terms* terms, Row ids, const uint32_t* later, double result, size_t* known, bint is_plain
) noexcept nogil:
    """Add the numerators, sixteen to a logarithm, and count the `known` tokens.

    Meanwhile the slots of as many `later` ids are fetched.
    """
    cdef ByClass scales = by_class(terms.scales[0], terms.scales[1]), counts, product
    cdef bint has_base = not is_plain and terms.base.data != NULL
    cdef Slot* own[STRETCH]
    cdef Slot* base[STRETCH]
    cdef size_t group, i
    find_slots(terms.slots, ids, own)
    if has_base:
        find_slots(terms.base, ids, base)
    for group in range(0, ids.size, 16):
        product = by_class(1, 1)
        for i in range(group, min(group + 16, ids.size)):
            expect(terms.slots, later[i])
            counts = counts_by_class(own[i].counts)
            if has_base:
                expect(terms.base, later[i])
                counts += counts_by_class(base[i].counts)
            if not is_plain:
                known[0] += of_class(counts, 0) + of_class(counts, 1) != 0
            product *= FIRST_NUMERATOR + scales * counts
        result += log(of_class(product, 1) / of_class(product, 0))
    return result


cdef void expect_row(const Terms* terms, Row row) noexcept nogil:
    """Fetch the slots of a row's first ids."""
    expect_stretch(terms.slots, stretch_of(row, 0, row.size))
    if terms.base.data:
        expect_stretch(terms.base, stretch_of(row, 0, row.size))


cdef double add_log_odds(
    const Terms* terms, Row row, size_t start, size_t end, double result
) noexcept nogil:
    """Add what a part of the row gives class 1 in `classifyNB`, minus what it gives class 0.

    It is quickest if the parts come in order, after `expect_row`.
    """
    cdef size_t known = 0
    cdef Row ids
    cdef const uint32_t* later
    while start < end:
        ids = stretch_of(row, start, end)
        later = row.ids + min(start + STRETCH, row.size - ids.size)
        start += ids.size
        if terms.base.data or terms.denominators:
            result = add_stretch(terms, ids, later, result, &known, False)
        else:  # compiled apart, and so shorter
            result = add_stretch(terms, ids, later, result, &known, True)
    return result + known * terms.denominators


cdef double row_log_odds(Table table, Row row, bint balanced) noexcept nogil:
    cdef Terms terms = shared_terms(table, balanced)
    expect_row(&terms, row)
    return add_log_odds(&terms, row, 0, row.size, terms.prior)


def log_odds(Table table not None, rows, bint balanced):
    """The log-odds of spam for each row."""
    cdef Batch batch = Batch(rows)
    cdef Py_ssize_t i
    if batch.count == 1:  # too quick to be worth waiting for the GIL afterwards
        return [row_log_odds(table, as_row(batch.inputs[0]), balanced)]
    cdef double* results = <double*>reserve(&batch.out, batch.count * sizeof(double))
    with nogil:
        for i in range(batch.count):
            results[i] = row_log_odds(table, as_row(batch.inputs[i]), balanced)
    return [results[i] for i in range(batch.count)]
