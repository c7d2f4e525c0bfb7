"""Count the kept rows by kind and revision, and a new field in the same share of each class.

If only the spam had a field that older rows lack, each of its tokens would speak for spam, and ham
would be lost.
"""

from libc.stdint cimport int64_t, uint32_t

from spamnb._base.bytes cimport borrow
from spamnb._base.layout cimport ALL_ROWS, BY_REVISION, REVISION, UNTAGGED
from spamnb._counts.table cimport Row, Table, as_row
from spamnb._model.entry cimport Entry
from spamnb._model.row cimport (
    REVISION_SHIFT, Fields, counted_revision, find_head, kind_of_row, revision_of, unpack_fields,
)

LEAST_ROWS = 30  # of each class: a field that fewer have counts in none, unless all rows have it


cdef inline int64_t revision_mask(int64_t revision) noexcept:
    """The bits of a mask that count a row's fields up to those of `revision`."""
    return revision << REVISION_SHIFT


cdef Row find_counters(Entry entry, uint32_t* ids) except *:
    """The counters to which a kept row adds one, with or without weight. They are up to three."""
    cdef Fields fields
    cdef int revision = counted_revision(entry.window_mask)
    if not (entry.size and revision):
        return Row(ids, 0)
    if not entry.kind:
        row = unpack_fields(entry.packed)
        find_head(as_row(borrow(row)), &fields)
        entry.kind = kind_of_row(&fields)
    ids[0], ids[1], ids[2] = ALL_ROWS, entry.kind, BY_REVISION + revision
    return Row(ids, 3)


def counters_of(entries):
    cdef uint32_t ids[3]
    return [(<const char*>ids)[:4 * find_counters(<Entry?>entry, ids).size] for entry in entries]


def count_rows(Table table not None, entries, int sign):
    """Add entries to their counters, or with a `sign` of -1 take them off."""
    cdef uint32_t ids[3]
    cdef Row counters
    for entry in entries:
        counters = find_counters(<Entry?>entry, ids)
        if counters.size:
            table.add_row(counters, (<Entry>entry).label != 0, sign, True)


def revision_counters():
    """The counter of each revision, from the oldest to the newest."""
    cdef uint32_t ids[REVISION + 1]
    for i in range(REVISION + 1):
        ids[i] = BY_REVISION + i
    return (<const char*>ids)[4 * UNTAGGED:sizeof(ids)]


def lacks_counters(table):
    """Whether the table has rows, but was weighed by a release that counted none."""
    return any(table.totals) and not any(map(any, table.counts(revision_counters())))


cdef list shares_in(table, int revision):
    """The share of each class's rows in which the fields of `revision` are counted."""
    if lacks_counters(table):
        return [0, 0]
    sides = zip(*table.counts(revision_counters()))
    return [sum(side[revision - UNTAGGED:]) / sum(side) if any(side) else 1 for side in sides]


def _newest_first(Entry entry not None):
    return -entry.window_mask, -entry.time, entry.digest


def share_fields(entries, base=None):
    """Give each entry a mask without windows. The newest rows get the new fields first.

    Rows over a `base` add to its counts, so they take no greater share than it has.
    """
    cdef Entry entry
    cdef int revision
    cdef list some, sides = [[], []]
    for each in entries:
        entry = <Entry?>each
        entry.window_mask = revision_mask(UNTAGGED)
        if entry.size:
            sides[entry.label != 0].append(entry)
    for revision in range(UNTAGGED + 1, REVISION + 1):
        having = [[e for e in side if revision_of((<Entry>e).packed) >= revision] for side in sides]
        shares = [<object>len(some) / len(side) for some, side in zip(having, sides) if side]
        share = min(shares + (shares_in(base, revision) if base else []), default=1)
        if share < 1 and not base and share * min(map(len, sides)) < LEAST_ROWS:
            return
        for some, side in zip(having, sides):
            if share < 1:
                some.sort(key=_newest_first)
            for entry in some[:round(share * len(side))]:
                entry.window_mask = revision_mask(revision)


def mask_of_one_more(table, Entry entry not None):
    """The mask, without windows, of a row that is learned singly: its class must not be ahead."""
    if lacks_counters(table):
        return 0
    for revision in range(revision_of(entry.packed or b""), UNTAGGED, -1):
        shares = shares_in(table, revision)
        if 0 < shares[entry.label != 0] <= shares[entry.label == 0]:
            return revision_mask(revision)
    return revision_mask(UNTAGGED)
