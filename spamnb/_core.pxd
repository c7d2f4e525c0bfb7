from spamnb._counts.table cimport Row, Slots, Table


cdef struct Terms:  # what the log-odds of every row share
    Slots slots
    Slots base  # more counts, which are added to those; its data may be NULL
    double scales[2]  # of each class's counts
    double denominators  # ln(denominator 0 / denominator 1), which each known token adds
    double prior


cdef Terms ballasted_terms(Table table, Table base, double unit) noexcept nogil
cdef void expect_row(const Terms* terms, Row row) noexcept nogil
cdef double add_log_odds(
    const Terms* terms, Row row, size_t start, size_t end, double result
) noexcept nogil
cdef double row_log_odds(Table table, Row row, bint balanced) noexcept nogil
