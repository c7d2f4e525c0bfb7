"""`spamnb prune`, and the size limit."""

import os
import time

import pytest
from stores import (
    command,
    contents,
    database,
    label_of,
    limit,
    mail,
    query,
    scores,
    size_of,
    sound,
    sources,
)
from support import HAM, spamnb

from spamnb import Filter
from spamnb._config.settings import Settings
from spamnb._model.entry import Entry
from spamnb._model.reweigh import most_entries
from spamnb._model.weighted import DEFAULT
from spamnb._store.directory import DatabaseDir
from spamnb.cli.commands.prune import age, size


@pytest.fixture
def aged(either, tmp_path, monkeypatch):
    """Messages 0 to 99 were learned 100 days ago, and 100 to 139 ten days ago."""
    now = time.time()
    for days, numbers in (100, range(100)), (10, range(100, 140)):
        with monkeypatch.context() as patch:
            patch.setattr(time, "time", lambda days=days: now - days * 86400)
            assert command("train", *sources(tmp_path / str(days), numbers, 600)) == 0
    return either


@pytest.mark.slow
def test_pruning_by_age_leaves_what_the_rest_alone_would_teach(aged, tmp_path):
    before, trained = size_of(aged), query(aged, "SELECT trained FROM state")
    assert spamnb("prune", "--older-than", "4w").stdout.startswith(b"forgot 100 messages\nsize: ")
    spamnb("train", "--db", tmp_path / "rest", tmp_path / "10/ham", tmp_path / "10/spam")
    assert sound(aged) == [20, 20]
    assert scores(aged) == scores(tmp_path / "rest")
    assert size_of(aged) < 0.6 * before
    assert query(aged, "SELECT trained FROM state") == trained


@pytest.mark.slow
def test_pruning_everything_warns(aged):
    assert b"every verdict is unsure" in spamnb("prune", "--older-than", "1d").stderr
    assert sound(aged) == [0, 0]


@pytest.mark.slow
def test_pruning_to_a_size(aged, tmp_path):
    wanted = size_of(aged) * 2 // 3
    assert b"dropped the tokens of" in spamnb("prune", "--size", f"{wanted // 1000}kB").stdout
    assert 0.7 * wanted < size_of(aged) <= wanted
    assert sound(aged) == [70, 70]
    bare = "SELECT DISTINCT time FROM messages WHERE digest NOT IN (SELECT digest FROM rows)"
    assert query(aged, bare) == query(aged, "SELECT min(time) FROM messages")
    before = contents(aged)
    done = spamnb("train", tmp_path / "100/ham", tmp_path / "100/spam")
    assert done.stdout.count(b"0 new, 50 known") == 2
    assert contents(aged) == before


@pytest.mark.slow
def test_pruning_to_a_size_reweighs(aged):
    assert command("prune", "--size", f"{size_of(aged) // 1500}kB") == 0
    before = scores(aged)
    with database(aged).transaction(write=True) as change:
        change.reweigh()
        change.commit()
    assert scores(aged) == before


@pytest.mark.slow
@pytest.mark.parametrize(
    ("args", "code", "said"),
    [
        (["--older-than", "1y", "--size", "1GB"], 0, b"nothing to prune"),
        (["--older-than", "30d", "--dry-run"], 0, b"would forget 100 messages"),
        (["--size", "1.5MB", "-n"], 0, b"would drop the tokens of"),
        (["--older-than", "30d", "--size", "100kB"], os.EX_USAGE, b"is too small"),
        (["--size", "200kB"], os.EX_USAGE, b"is too small"),
        ([], os.EX_USAGE, b"--older-than or --size"),
        (["--size", "20"], os.EX_USAGE, b"with a unit"),
        (["--older-than", "6m"], os.EX_USAGE, b"with a unit"),
        (["--older-than", "0d"], os.EX_USAGE, b"above 0"),
    ],
)
def test_what_changes_nothing(aged, args, code, said):
    before = contents(aged), query(aged, "SELECT * FROM state")
    done = spamnb("prune", *args, code=code)
    assert said in done.stdout + done.stderr
    assert (contents(aged), query(aged, "SELECT * FROM state")) == before


def test_units():
    assert [age(text) for text in ("1d", "2W", "0.5 y")] == [86400, 14 * 86400, 365 * 43200]
    assert [size(text) for text in ("900kB", "20M", "1.5 gb")] == [9e5, 2e7, 1.5e9]


def test_pruning_without_a_database(db):
    spamnb("prune", "--size", "9MB", code=os.EX_NOINPUT)
    assert not db.exists()


def test_the_default_limit(db):
    assert Settings(DatabaseDir(db)).size_limit == 100_000_000


@pytest.fixture
def small(either):
    limit(either, 2)
    return 2_000_000


@pytest.mark.slow
@pytest.mark.parametrize("method", ["weighted", "textbook"])
def test_single_learns_stay_within_the_limit(db, small, method):
    spam_filter, sizes = Filter(db, method=method), []
    for number in range(100):
        spam_filter.learn(mail(number, 3000), label_of(number))
        sizes.append(size_of(db))
    assert 0.75 * small < max(sizes) <= small
    assert sound(db) == [50, 50]
    assert (
        spam_filter.classify(mail(98, 3000)).score < 0 < spam_filter.classify(mail(99, 3000)).score
    )


@pytest.mark.slow
@pytest.mark.parametrize("method", ["weighted", "textbook"])
@pytest.mark.parametrize("options", [[], ["--fresh"]])
def test_training_stays_within_the_limit(db, tmp_path, small, method, options):
    for start in (0, 300):
        folders = sources(tmp_path / str(start), range(start, start + 300), 700)
        assert command("train", "--method", method, *options, *folders) == 0
        assert 0.6 * small < size_of(db) <= small
    assert sum(sound(db)) == (300 if options else 600)


@pytest.mark.slow
def test_a_lowered_limit_holds_from_the_next_learn(aged):
    limit(aged, 1.5)
    assert size_of(aged) > 1_500_000
    Filter(aged).learn(HAM, "ham")
    assert size_of(aged) <= 1_500_000


@pytest.mark.slow
def test_known_messages_are_bounded_too(db, small):
    most = most_entries(small)
    with database(db).transaction(write=True, create=DEFAULT, size_limit=small) as change:
        change.add([Entry(n.to_bytes(16), n % 2, 0, n, 1, None) for n in range(6 * most)])
        change.commit()
    assert size_of(db) <= small
    assert query(db, "SELECT count(*), min(time) FROM messages") == [(most, 5 * most)]
