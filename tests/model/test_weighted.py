"""The scores and weights of token scheme 2, on rows of made-up ids."""

import math
from array import array
from itertools import chain

import pytest

from spamnb._counts.table import Table
from spamnb._errors import Damaged
from spamnb._model import reweigh
from spamnb._model.entry import Entry
from spamnb._model.registry import METHODS
from spamnb._model.score import Scorer
from spamnb._model.weighted import Weighted

METHOD = Weighted()
HAM, SPAM, NEW = range(100, 200), range(200, 300), range(300, 400)


def ids(*numbers):
    """Spread like hashes."""
    return array("I", [number * 2654435761 % 2**32 for number in numbers]).tobytes()


def row(*windows, header=(), unseen=()):
    text = [[*words, 0, 0] for words in windows] + [[0, *unseen, 0, 0]] * bool(unseen)
    return ids(0, 0, 0, 0, 0, *header, 0, *chain(*text))


def known(weight=16):
    table = Table()
    table.add(ids(*HAM), 0, weight)
    table.add(ids(*SPAM), 1, weight)
    return table


def score(*windows, **more):
    return METHOD.judge(known(), [row(*windows, **more)])[0][1] - METHOD.uncounted_offset


SPAM_Z = 100 * math.log(2) / (METHOD.fields["words"][0] * 10)


def test_a_field_adds_its_scaled_log_odds_down_to_its_floor():
    assert score(SPAM) == pytest.approx(SPAM_Z)
    assert score(HAM, header=HAM) == pytest.approx(
        METHOD.fields["words"][1] + METHOD.fields["header"][1]
    )


def test_the_windows_add_their_soft_maximum():
    mean = sum(math.exp(METHOD.sharpness * z) for z in (METHOD.fields["words"][1], SPAM_Z, 0)) / 3
    assert score(HAM, SPAM, NEW) == pytest.approx(math.log(mean) / METHOD.sharpness)


def test_unseen_text_adds_only_what_it_has_beyond_the_rest():
    assert score(SPAM, unseen=HAM) == score(SPAM, unseen=SPAM) == score(SPAM)
    assert score(HAM, unseen=NEW) == score(HAM)
    assert score(HAM, unseen=SPAM) == pytest.approx(score(HAM) + SPAM_Z - METHOD.unseen_discount)


def test_the_counts_and_totals_of_a_base_are_added():
    own, both, rows = Table(), known(), [row(SPAM, NEW, header=HAM[:1]), row(NEW)]
    for table in own, both:
        table.add(ids(*NEW, *SPAM[:9]), 1, 40)
    assert Scorer(METHOD, own, known()).judge(rows) == METHOD.judge(both, rows)


@pytest.mark.parametrize(
    "malformed",
    [
        b"\0",
        ids(0) * 5,
        ids(0) * 8,
        row(SPAM)[:-4],
        row(SPAM) + ids(1),
        row(SPAM, unseen=HAM) + ids(0),
        row(*[[1]] * 33),
    ],
    ids=len,
)
def test_a_malformed_row_is_refused(malformed):
    with pytest.raises(ValueError, match="no row of token scheme 2"):
        METHOD.pack([malformed])
    with pytest.raises(Damaged):
        METHOD.counted(Entry(b"", 0, 1, 0, 2, malformed))


def entry(label, raw, time=0, number=0):
    return Entry(number.to_bytes(16), label, 0, time, 2, raw)


def test_a_row_is_its_head_and_the_displayed_window_that_is_likest_spam():
    learned = entry(1, row(HAM, NEW, HAM, header=[1, 2], unseen=SPAM))
    METHOD.learn(lambda _: known(1), learned)
    assert (learned.window_mask & 0xFFFFFFFF, METHOD.counted(learned)) == (0b10, ids(1, 2, *NEW))


@pytest.mark.parametrize("method", [METHODS[0], METHOD], ids=["scheme 1", "scheme 2"])
def test_a_weight_stops_at_its_maximum(method):
    table = known(10**6)
    hopeless = entry(0, method.pack([row(SPAM) if method is METHOD else ids(*SPAM)])[0])
    method.learn(lambda _: table, hopeless)
    assert hopeless.weight == 4096


@pytest.mark.parametrize(("time", "believed"), [(0, False), (1, True)])
def test_a_surprise_is_a_wrong_label_in_the_first_training_and_later_a_correction(time, believed):
    def mail(number, label):
        own = range(1000 + 99 * number, 1099 + 99 * number)
        return entry(label, row(own), number=number)

    entries = [mail(number, number % 2) for number in range(80)]
    entries += [entry(1, row(SPAM, header=NEW), number=100 + n) for n in range(3)]
    surprise = entry(0, row(SPAM, header=NEW), time, 200)
    table = METHOD.weigh([*entries, surprise])
    assert (METHOD.judge(table, [surprise.row])[0][1] <= 0) == believed
    stored = METHOD.table_of([*entries, surprise])
    assert (stored.rows, stored.totals) == (table.rows, table.totals)
    assert stored.counts(surprise.row) == table.counts(surprise.row)


@pytest.mark.parametrize(("all_rows", "spare_rows"), [(10**6, 12), (0, 4)])
def test_rows_without_weight_get_the_room_that_is_left(monkeypatch, all_rows, spare_rows):
    entries = [entry(0, row(HAM), number=number) for number in range(30)]
    monkeypatch.setattr(reweigh, "SPARE_BYTES", 6 * len(row(HAM)))
    monkeypatch.setattr(reweigh, "ROW_BYTES", all_rows)
    reweigh.weigh(entries, METHOD)
    assert sum(1 for e in entries if e.row and not e.weight) == spare_rows


def test_each_method_stands_at_the_number_that_is_stored_for_it():
    found = [(method.number, method.name, method.scheme) for method in METHODS]
    assert found == [(0, "weighted", 1), (1, "textbook", 1), (2, "weighted", 2)]
