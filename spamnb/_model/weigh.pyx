"""The weights of token scheme 2: how much each row, and which of its windows, the matrix gets."""

cimport cython
from libc.math cimport INFINITY, exp, lround, sqrt
from libc.stdint cimport int64_t, uint64_t

from spamnb._base.batch cimport Batch
from spamnb._base.bytes cimport Span, borrow, reserve
from spamnb._base.layout cimport SCORED, WINDOWS, use_of
from spamnb._counts.table cimport Table, as_row
from spamnb._model.entry cimport Entry
from spamnb._model.row cimport (
    FETCHED_IDS, REVISION_SHIFT, Fields, expect_ids, field, find_fields, is_counted, unpack_fields,
)
from spamnb._model.score cimport Score, Scorer

from spamnb._base.batches import in_parts

cdef enum:  # A round has so many rows, or that share of the rows before it.
    LEAST_ROUND = 256
    ROUND_SHARE = 8


cdef struct Weighing:  # what is known of a row while it is weighed
    int label
    bint is_correction  # its label is believed, however great the surprise
    int weight
    uint64_t mask  # as in `Entry.window_mask`
    double margin  # when it was last scored


@cython.final
cdef class Weigher:
    """Weighs rows into the table of `scorer`. `Weighted` explains the constants."""

    cdef Scorer scorer
    cdef Table table
    cdef double margin_scale, least_error, safe_margin, rate, usual_tokens, surprise, surprise_error
    cdef int passes, settled_rows, most_weight

    def __cinit__(self, method, Scorer scorer not None):
        self.scorer, self.table, self.passes = scorer, scorer.table, method.passes
        self.margin_scale, self.least_error = method.margin_scale, method.least_error
        self.rate, self.usual_tokens = method.steps * method.rate, method.usual_tokens
        self.surprise, self.surprise_error = method.surprise, method.surprise_error
        self.safe_margin, self.settled_rows = method.safe_margin, method.settled_rows
        self.most_weight = method.most_weight

    cdef int count(self, const Fields* fields, const Weighing* weighing, int sign) except -1 nogil:
        """Put the row into the table, or with a `sign` of -1 take it out."""
        cdef int64_t rows = self.table.rows[weighing.label]
        cdef int i, weight = sign * weighing.weight
        if weight:
            for i in range(WINDOWS + 2 * fields.windows):
                if is_counted(fields, i, weighing.mask):
                    self.table.add_row(field(fields, i), weighing.label, weight, True)
            self.table.rows[weighing.label] = rows + sign
        return 0

    cdef bint is_surprise(self, const Weighing* weighing) noexcept nogil:
        cdef int64_t rows = min(self.table.rows[0], self.table.rows[1])
        return weighing.margin < -self.surprise and rows >= self.settled_rows

    cdef double target(
        self, const Fields* fields, const Score* score, Weighing* weighing
    ) noexcept nogil:
        """Choose the row's window, and return the weight that its error calls for."""
        cdef double total = 0, tokens = 0
        cdef int i
        clear_windows(weighing)
        if score.spammiest >= 0:
            weighing.mask |= 1ULL << score.spammiest
        for i in range(WINDOWS + 2 * fields.displayed):
            if use_of(i) == SCORED and is_counted(fields, i, weighing.mask):
                total += score.z[i]
                tokens += field(fields, i).size
        weighing.margin = (2 * weighing.label - 1) * total * self.margin_scale
        cdef double error = 1 / (1 + exp(weighing.margin))
        if tokens == 0 or error < self.least_error:
            return 0
        if self.is_surprise(weighing):
            error = self.surprise_error
        return self.rate * error * sqrt(self.usual_tokens / tokens)

    cdef int step(self, const Fields* fields, Weighing* weighing, int number) except -1 nogil:
        """Take pass `number` of a row, from 1: its weight becomes the mean of its targets."""
        cdef Score score
        self.count(fields, weighing, -1)
        self.scorer.score(fields, &score)
        cdef double move = (self.target(fields, &score, weighing) - weighing.weight) / number
        cdef bint is_believed = weighing.is_correction or not self.is_surprise(weighing)
        weighing.weight = min(weighing.weight + lround(move), self.most_weight)
        self.count(fields, weighing, 1)
        if is_believed and is_wrong(&score, weighing):
            self.correct(fields, weighing)
        if weighing.weight == 0:
            clear_windows(weighing)
        return 0

    cdef int correct(self, const Fields* fields, Weighing* weighing) except -1 nogil:
        """Raise the weight by halves until the message scores on its own side."""
        cdef Score score
        while fields.row.size and weighing.weight < self.most_weight:
            self.scorer.score(fields, &score)
            if not is_wrong(&score, weighing):
                break
            self.count(fields, weighing, -1)
            if weighing.label == 0 and score.worst >= 0:
                weighing.mask |= 1ULL << score.worst
            weighing.weight = min(weighing.weight + weighing.weight // 2 + 1, self.most_weight)
            self.count(fields, weighing, 1)
        return 0

    def learn(self, bytes row not None, bint label, uint64_t mask):
        """Add a new row to the table. Return its weight, and `mask` with its windows."""
        cdef Fields fields
        cdef Weighing weighing = Weighing(label, True, 0, mask, 0)
        find_fields(as_row(borrow(row)), &fields)
        self.step(&fields, &weighing, 1)
        return weighing.weight, weighing.mask

    cdef int screen(self, Span row, Weighing* weighing) except -1 nogil:
        """Find the margin of a row that is not in the table. It changes only `weighing`."""
        cdef Fields fields
        cdef Score score
        find_fields(as_row(row), &fields)
        self.scorer.score(&fields, &score)
        self.target(&fields, &score, weighing)
        clear_windows(weighing)
        if is_wrong(&score, weighing):
            weighing.margin = 0
        return 0

    cdef int take_pass(self, Batch batch, Py_ssize_t start, Py_ssize_t end, int number) except -1:
        cdef Weighing* weighings = <Weighing*>batch.out.data
        cdef Fields fields
        cdef Py_ssize_t i
        with nogil:
            for i in range(start, end):
                if weighings[i].weight or weighings[i].margin < self.safe_margin:
                    find_fields(as_row(batch.inputs[i]), &fields)
                    expect_next(batch, i)
                    self.step(&fields, &weighings[i], number)
        return 0

    def weigh(self, list entries not None):
        """Add new entries to the table, in passes, and set the weight and the windows of each.

        An entry that came after its class's first training is a correction, whose label is
        believed. In that first training a surprise is taken for a wrong label.

        Where few rows get weight, the first pass goes in rounds: threads screen a round's rows by
        the table as it stands, and only those without a safe margin are then taken in turn.
        """
        cdef Batch batch = Batch([unpack_fields((<Entry?>each).packed or b"") for each in entries])
        cdef Weighing* weighings = <Weighing*>reserve(&batch.out, batch.count * sizeof(Weighing))
        cdef Py_ssize_t i, start = 0, end
        cdef double[2] first = [INFINITY, INFINITY]
        cdef Entry entry
        for entry in entries:
            first[entry.label != 0] = min(first[entry.label != 0], entry.time)
        for i, entry in enumerate(entries):
            weighings[i] = Weighing(entry.label != 0, False, 0, entry.window_mask, 0)
            weighings[i].is_correction = entry.time > first[entry.label != 0]

        def screen(Py_ssize_t start, Py_ssize_t end):
            cdef Py_ssize_t i
            with nogil:
                for i in range(start, end):
                    expect_next(batch, i)
                    self.screen(batch.inputs[i], &weighings[i])

        while start < batch.count:
            end = min(start + max(start // ROUND_SHARE, <Py_ssize_t>LEAST_ROUND), batch.count)
            if 4 * (self.table.rows[0] + self.table.rows[1]) < start:
                in_parts(screen, start, end)
            self.take_pass(batch, start, end, 1)
            start = end
        for number in range(2, self.passes + 1):
            self.take_pass(batch, 0, batch.count, number)
        for i, entry in enumerate(entries):
            entry.weight, entry.window_mask = weighings[i].weight, weighings[i].mask


cdef inline void expect_next(Batch batch, Py_ssize_t i) noexcept nogil:
    if i + 1 < batch.count:
        expect_ids(as_row(batch.inputs[i + 1]), FETCHED_IDS)


cdef inline bint is_wrong(const Score* score, const Weighing* weighing) noexcept nogil:
    """Whether the row is on the wrong side. A spam must do without the lift, which will shrink."""
    return score.total <= score.lift if weighing.label else score.total > 0


cdef inline void clear_windows(Weighing* weighing) noexcept nogil:
    weighing.mask = weighing.mask >> REVISION_SHIFT << REVISION_SHIFT
