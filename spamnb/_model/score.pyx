"""The score of token scheme 2: the kernel's log-odds, read field by field."""

from libc.math cimport exp, log, sqrt
from libc.stdint cimport uint32_t

from spamnb._base.batch cimport Batch
from spamnb._base.bytes cimport borrow, reserve
from spamnb._base.layout cimport (
    ADDRESS, ALL_ROWS, BULK_PAGE, CLAIM_SIZES, DOMAIN_IDENTITY, FIRST_SIZE, HEADER, IDENTITY, LIST,
    LIST_IDENTITY, REPLY_PAGE, SCORED, SUBJECT, SUBJECT_GRAMS, TEXT_MAIL, WINDOWS, WITNESSES,
    use_of,
)
from spamnb._core cimport Terms, add_log_odds, ballasted_terms, expect_row
from spamnb._counts.table cimport Row, Table, as_row, find_slot
from spamnb._model.row cimport Fields, field, find_fields, kind_of_row

from spamnb._model.row import FIELD_NAMES, KIND_NAMES

include "score_claims.pxi"

cdef tuple NAMES = (*FIELD_NAMES, "words", "grams")


def natural_log(double value):
    """Take a logarithm without `math`, whose import would add 0.4 ms to each mail hook."""
    return log(value)


def logistic(double score):
    return 1 / (1 + exp(-score))


cdef inline int rules_of(int number) noexcept nogil:
    """The field whose scale and floor apply. Each window has those of the first."""
    return number if number < WINDOWS else WINDOWS + (number - WINDOWS) % 2


cdef inline bint lacks_counters(Table table) noexcept nogil:
    return table.totals[0] and not find_slot(table.slots, ALL_ROWS).counts[0]


cdef class Scorer:
    """Scores rows by `table`, to which the counts of `base` are added. `method` has the rules."""

    def __init__(self, method, Table table not None, Table base=None):
        self.table, self.base = table, base
        self.unit, self.offset = 1.0 / method.steps, method.offset
        self.sharpness, self.unseen_discount = method.sharpness, method.unseen_discount
        self.familiar_hams, self.caution_rate = method.familiar_hams, method.caution_rate
        self.familiar_share = method.familiar_share
        self.uncounted_offset = method.uncounted_offset
        self.uncounted_caution = method.uncounted_caution
        self.lift_rate, self.most_lift = method.lift_rate, method.most_lift
        self.enough_spams, self.spams_per_ham = method.enough_spams, method.spams_per_ham
        cdef dict fields = method.fields
        cdef int i
        for i in range(WINDOWS + 2):
            self.scales[i], self.floors[i] = fields[NAMES[i]] if use_of(i) == SCORED else (1, 0)

    cdef bint knows(self, int label) noexcept nogil:
        return self.table.totals[label] > 0 or self.base is not None and self.base.totals[label] > 0

    cdef double rows_of(self, uint32_t counter, int label) noexcept nogil:
        cdef double rows = find_slot(self.table.slots, counter).counts[label]
        if self.base is not None:
            rows += find_slot(self.base.slots, counter).counts[label]
        return rows

    cdef double hams_like(self, uint32_t kind) noexcept nogil:
        """The hams that make a kind familiar.

        A firm's short notice looks like a person's page, so only bulk mail makes any page familiar.
        """
        if kind == TEXT_MAIL:
            return self.rows_of(ALL_ROWS, 0) - self.rows_of(BULK_PAGE, 0)
        return self.rows_of(BULK_PAGE, 0)

    cdef double floored(self, const Score* score, int number) noexcept nogil:
        return max(score.z[number], self.floors[rules_of(number)])

    cdef double window(self, const Score* score, int number) noexcept nogil:
        cdef int words = WINDOWS + 2 * number
        return self.floored(score, words) + self.floored(score, words + 1)

    cdef void add_fields(self, const Fields* fields, Score* score) noexcept nogil:
        """Score each field, in one sweep, so that its slots are fetched during the one before."""
        cdef Terms terms = ballasted_terms(self.table, self.base, self.unit)
        cdef size_t tokens, start
        cdef Row claims
        cdef double odds
        cdef int i
        expect_row(&terms, fields.row)
        for i in range(WINDOWS + 2 * fields.windows):
            if use_of(i) != SCORED:
                score.sums[i] = score.z[i] = 0
                continue
            claims, odds, score.withheld[i] = claims_of(fields, i), 0, 0
            start = fields.starts[i] + claims.size
            if claims.size:
                odds = add_log_odds(&terms, fields.row, fields.starts[i], start, 0)
                score.withheld[i] = withheld_odds(&terms, fields, i, claims, odds)
            score.sums[i] = add_log_odds(&terms, fields.row, start, fields.ends[i], odds)
            odds = score.sums[i] - score.withheld[i]
            tokens = max(field(fields, i).size, <size_t>1)
            score.z[i] = odds / (self.scales[rules_of(i)] * sqrt(tokens))

    cdef void add_displayed(self, int windows, Score* score) noexcept nogil:
        """Take the windows' soft maximum: ham beside a window of spam hardly excuses it."""
        cdef double total = 0, value, most = 0, most_unfloored = 0
        cdef int i
        score.worst = score.spammiest = -1
        for i in range(windows):
            value = self.window(score, i)
            if i == 0 or value > most:
                score.worst, most = i, value
            value = score.z[WINDOWS + 2 * i] + score.z[WINDOWS + 2 * i + 1]
            if i == 0 or value > most_unfloored:
                score.spammiest, most_unfloored = i, value
        score.text = most
        if windows > 1:
            for i in range(windows):
                total += exp(self.sharpness * (self.window(score, i) - most))
            score.text += log(total / windows) / self.sharpness

    cdef void add_unseen(self, const Fields* fields, Score* score) noexcept nogil:
        """Count text that is not displayed only toward spam, by what it has beyond the rest."""
        cdef double excess
        cdef int i
        score.unseen_window, score.unseen = -1, 0
        for i in range(fields.displayed, fields.windows):
            excess = self.window(score, i) - max(score.text, 0.0) - self.unseen_discount
            if excess > score.unseen:
                score.unseen_window, score.unseen = i, excess

    cdef void add_kind(self, const Fields* fields, Score* score) noexcept nogil:
        """Set the offset, the lift and the caution."""
        cdef double hams = self.rows_of(ALL_ROWS, 0), spams = self.rows_of(ALL_ROWS, 1)
        cdef uint32_t kind = kind_of_row(fields)
        cdef bint is_bulk = kind == BULK_PAGE
        score.offset = score.lift = score.caution = 0
        if not (fields.row.size and self.knows(0) and self.knows(1)):
            return
        if not (hams and spams) or self.base is not None and lacks_counters(self.base):
            score.offset, score.caution = self.uncounted_offset, self.uncounted_caution * is_bulk
            return
        score.offset = self.offset
        cdef double enough = min(self.familiar_hams[is_bulk], self.familiar_share * hams)
        cdef double alike = self.hams_like(kind)
        score.caution = self.caution_rate[is_bulk] * max(log((enough + 1) / (alike + 1)), 0.0)
        if kind == REPLY_PAGE:  # a newsletter or a notice is never that
            score.caution = 0
        cdef double lift = log(min(self.enough_spams, self.spams_per_ham * hams) / spams)
        lift = min(max(self.lift_rate * lift, 0.0), self.most_lift)
        score.lift = lift * min(alike / self.familiar_hams[0], 1.0)

    cdef void score(self, const Fields* fields, Score* score) noexcept nogil:
        cdef int i
        self.add_fields(fields, score)
        self.add_displayed(fields.displayed, score)
        self.add_unseen(fields, score)
        self.add_kind(fields, score)
        score.total = score.text + score.unseen + score.offset + score.lift
        for i in range(WINDOWS):
            score.total += self.floored(score, i)
        score.log_odds = 0
        for i in range(WINDOWS + 2 * fields.displayed):
            score.log_odds += score.sums[i]
        if score.unseen_window >= 0:
            i = WINDOWS + 2 * score.unseen_window
            score.log_odds += score.sums[i] + score.sums[i + 1]

    def judge(self, rows):
        """The log-odds, the score and the caution of each row."""
        cdef Batch batch = Batch(rows)
        cdef double* results = <double*>reserve(&batch.out, 3 * batch.count * sizeof(double))
        cdef Fields fields
        cdef Score score
        cdef Py_ssize_t i
        if batch.count == 1:  # too quick to be worth waiting for the GIL afterwards
            find_fields(as_row(batch.inputs[0]), &fields)
            self.score(&fields, &score)
            return [(score.log_odds, score.total, score.caution)]
        with nogil:
            for i in range(batch.count):
                find_fields(as_row(batch.inputs[i]), &fields)
                self.score(&fields, &score)
                results[3 * i], results[3 * i + 1] = score.log_odds, score.total
                results[3 * i + 2] = score.caution
        return [
            (results[3 * i], results[3 * i + 1], results[3 * i + 2]) for i in range(batch.count)
        ]

    def terms(self, bytes row not None):
        """The terms of a row's score. Its lists have the fields in the order of `split_row`."""
        cdef Fields fields
        cdef Score score
        find_fields(as_row(borrow(row)), &fields)
        self.score(&fields, &score)
        numbers = [i for i in range(WINDOWS + 2 * fields.windows) if use_of(i) == SCORED]
        return {
            "z": [score.z[i] for i in numbers],
            "withheld": [score.withheld[i] for i in numbers],
            "floored": [self.floored(&score, i) for i in numbers],
            "worst": score.worst,
            "text": score.text,
            "unseen_window": score.unseen_window,
            "unseen": score.unseen,
            "offset": score.offset,
            "kind": KIND_NAMES.get(kind_of_row(&fields), "other"),
            "hams_of_kind": int(self.hams_like(kind_of_row(&fields))),
            "lift": score.lift,
            "caution": score.caution,
        }

    def tokens(self, bytes ids not None):
        """The ham count, the spam count and the log-odds of each id."""
        cdef Terms terms = ballasted_terms(self.table, self.base, self.unit)
        cdef Row row = as_row(borrow(ids))
        counts = self.table.counts(ids)
        more = [(0, 0)] * row.size if self.base is None else self.base.counts(ids)
        return [
            (own[0] + base[0], own[1] + base[1], add_log_odds(&terms, row, i, i + 1, 0))
            for i, (own, base) in enumerate(zip(counts, more))
        ]
