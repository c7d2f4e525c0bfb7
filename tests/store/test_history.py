"""`spamnb history` and `spamnb undo`, on each store."""

import json
import os
import random
import time

import pytest
from stores import command, database, label_of, limit, mail, scores, size_of, sound, sources
from support import CORPUS, HAM, SPAM

from spamnb import Filter
from spamnb._engine import training_run
from spamnb._engine.engine import Engine
from spamnb._message.digest import digests
from spamnb._model import reweigh
from spamnb._store import history as history_module
from spamnb._store.history import Origin


@pytest.fixture
def taught(either):
    assert command("train", CORPUS / "ham", CORPUS / "spam") == 0
    return either


def training(db):
    """All that decides the scores, now and after further learning."""
    with database(db).entries() as entries:
        state = entries.revision()
        found = [list(entry.__reduce__()[1]) for entry in entries.every()]
    return found, state.unweighed, state.weighed, state.row_bytes, sound(db), scores(db)


def labels(db):
    return Engine(db).known()


def said(capsys, *args):
    capsys.readouterr()
    assert command(*args) == 0
    return capsys.readouterr().out.splitlines()


MISTAKES = {
    "one new": ["learn", "ham", CORPUS / "unseen/spam-inheritance.eml"],
    "one moved": ["learn", "ham", CORPUS / "spam/stock-tip.eml"],
    "many moved and new": ["learn", "spam", CORPUS / "ham", CORPUS / "unseen"],
    "many forgotten": ["forget", CORPUS / "spam"],
}


@pytest.mark.slow
@pytest.mark.parametrize("mistake", MISTAKES)
def test_undoing_the_last_change_leaves_no_trace(taught, monkeypatch, mistake):
    monkeypatch.setattr(reweigh, "SPARE_BYTES", 5000)  # so that a re-weigh drops rows
    monkeypatch.setattr(training_run, "_CHUNK_BYTES", 100_000)  # and a run has several commits
    before = training(taught)
    assert command(*MISTAKES[mistake]) == 0
    after = training(taught)
    assert after != before
    for wanted in before, after, before:
        assert command("undo") == 0
        assert training(taught) == wanted
    assert [item.command for item in database(taught).history()][2:] == ["undo"] * 3


def test_an_earlier_change_is_undone_around_what_came_after(taught, capsys):
    before = labels(taught)
    assert command(*MISTAKES["many moved and new"]) == 0
    assert Filter().learn(HAM, "ham") == "moved"
    assert Filter().learn(mail(1), "spam") == "new"
    first, second = said(capsys, "undo", 2)
    assert first.startswith("undid change 2 (learn") and first.endswith("60 restored, 5 forgotten")
    assert second == "left alone, having been changed again since: 1 message"
    assert labels(taught) == before | dict(zip(digests([HAM, mail(1)]), [0, 1], strict=True))
    assert sound(taught) == [61, 61]
    assert Filter().classify(SPAM).label == "spam"
    assert said(capsys, "undo", 2)[0].startswith("nothing of change 2")
    assert len(database(taught).history()) == 5


def test_an_earlier_mistake_gives_back_the_rows_that_it_cost(taught, monkeypatch):
    def with_weight():
        with database(taught).entries() as entries:
            return {entry.digest for entry in entries.kept() if entry.weight}

    before = with_weight()
    with monkeypatch.context() as patch:
        patch.setattr(reweigh, "SPARE_BYTES", 0)
        assert command("learn", "spam", CORPUS / "ham") == 0
    assert (
        before
        - {entry.digest for entry in Engine().database.kept()}
        - set(digests([path.read_bytes() for path in (CORPUS / "ham").iterdir()]))
    )
    Filter().learn(mail(1), "spam")
    mistaken = training(taught)
    assert command("undo", 2) == 0
    assert before <= {entry.digest for entry in Engine().database.kept()}
    assert command("undo") == 0 and training(taught) == mistaken


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(2))
def test_undoing_everything_in_reverse_passes_through_each_earlier_training(either, seed):
    chance, spam_filter, states = random.Random(seed), Filter(), [{}]
    while len(states) < 15:
        raws = [mail(number) for number in chance.sample(range(50), chance.choice([1, 3, 40]))]
        if chance.random() < 0.3:
            run = Engine().training()
            run.forget(digests(raws))
            run.commit()
        else:
            spam_filter.learn_many(raws, chance.choice(["ham", "spam"]))
        if states[1:] or labels(either):
            states[database(either).history()[-1].number :] = [labels(either)]
    for number in range(14, 0, -1):
        assert command("undo", number) == 0
        assert labels(either) == states[number - 1]
    assert sound(either) == [0, 0]


def test_the_listing(taught, tmp_path, capsys):
    hostile = tmp_path / "a\x1b[2J\nb"
    hostile.write_bytes(mail(1))
    assert command("learn", "spam", hostile) == command("undo") == 0
    items = [json.loads(line) for line in said(capsys, "history", "--json")]
    counts = [(i["number"], i["new"], i["moved"], i["forgotten"], i["undoable"]) for i in items]
    assert counts == [(1, 120, 0, 0, True), (2, 1, 0, 0, True), (3, 0, 0, 1, True)]
    assert items[1]["sources"] == [str(hostile)]
    lines = said(capsys, "history")
    assert len(lines) == 3 and "\x1b" not in lines[1]
    assert lines[2].startswith(f"3  {time.strftime('%Y-%m-%d')}")
    assert lines[2].endswith("undo 2  (1 forgotten)")


def test_many_and_long_sources_are_cut(either):
    with database(either).transaction(write=True, create=Engine().training_method()) as change:
        change.commit(Origin("learn", ["\udcff" * 10_000] * 1000))
    (item,) = database(either).history()
    assert item.sources[-1] == "and 992 more" and item.size < 10_000


@pytest.mark.slow
def test_a_prune_cannot_be_undone(taught, capsys, monkeypatch):
    later = time.time() + 2 * 86400
    monkeypatch.setattr(time, "time", lambda: later)
    assert command("prune", "--older-than", "1d") == 0
    before = training(taught)
    assert [line.endswith("cannot be undone)") for line in said(capsys, "history")] == [True] * 2
    for number in [], [1], [2]:
        assert command("undo", *number) == os.EX_USAGE
        assert "cannot be undone" in capsys.readouterr().err
    assert training(taught) == before


def test_what_is_not_there(either, capsys):
    assert command("history") == command("undo") == os.EX_NOINPUT
    Filter().learn(HAM, "ham")
    assert command("undo", 2) == command("undo", 10**30) == os.EX_NOINPUT
    assert "there is no change 2" in capsys.readouterr().err


def test_single_learns_do_not_push_out_a_bulk_run(taught, monkeypatch):
    monkeypatch.setattr(history_module, "TIERS", ((0, 5), (2, 5), (32, 5)))
    spam_filter = Filter()
    spam_filter.learn_many([mail(100), mail(101)], "spam")
    for number in range(12):
        spam_filter.learn(mail(number), label_of(number))
    assert [item.number for item in database(taught).history()] == [1, 2, 10, 11, 12, 13, 14]
    assert command("undo", 1) == 0
    assert sound(taught) == [6, 8]


@pytest.mark.slow
def test_the_history_keeps_to_its_share_of_the_limit(taught):
    limit(taught, 2)
    spam_filter = Filter()
    for number in range(120):
        spam_filter.learn(mail(0, 3000), label_of(number))  # each keeps the earlier row
        assert size_of(taught) <= 2_000_000
    items = database(taught).history()
    assert 200_000 < sum(item.size for item in items) <= 400_000
    assert items[0].number == 1 and items[1].number > 2 and items[-1].undoable


@pytest.mark.slow
def test_a_change_too_large_for_the_history_is_listed_as_such(either, tmp_path):
    limit(either, 3)
    folders = sources(tmp_path, range(200), 500)
    assert command("train", "--method", "textbook", *sources(tmp_path / "few", [500, 501])) == 0
    assert command("train", *folders) == 0
    limit(either, 1)
    assert command("forget", *folders) == 0
    assert [item.undoable for item in database(either).history()] == [True, True, False]


def test_forgetting_one_label_and_dry_runs(taught):
    engine, both = Engine(), digests([HAM, SPAM])
    Filter().learn_many([(HAM, "ham"), (SPAM, "spam")])
    before = training(taught)
    for fresh, outcomes in (False, ["moved", "new"]), (True, ["new", "new"]):
        run = engine.training(fresh=fresh, dry_run=True)
        added = [run.add_message(1, HAM), run.add_message(0, mail(9000))]
        run.forget(both, 1)
        run.commit()
        assert (list(map(run.outcome, added)), run.forgotten) == (outcomes, not fresh)
    assert training(taught) == before
    run = engine.training()
    run.forget(both, 1)
    run.commit()
    assert engine.labels(both) == {both[0]: 0}


def test_what_was_learned_is_found_while_the_lock_is_held(taught):
    Filter().learn(SPAM, "spam")
    with database(taught).transaction(write=True):
        entry = database(taught).find(digests([SPAM])[0])
        assert entry.label == 1 and abs(entry.time - time.time()) < 600
        assert database(taught).find(bytes(16)) is None
        assert command("status") == command("history") == 0


def test_parts_are_stored_also_when_a_reweigh_changes_them(taught):
    site, method = database(taught), Engine().training_method()

    class Numbering(type(method)):
        def weigh(self, entries):
            table = method.weigh(entries)
            for entry in entries:
                entry.window_mask |= 1 << 40
            return table

    site.weigher = lambda _: Numbering()
    with site.transaction(write=True) as change:
        change.reweigh_if_due()
        change.commit()
    with site.entries() as entries:
        assert {entry.window_mask >> 40 for entry in entries.kept()} == {1}


@pytest.mark.parametrize("kind", ["fresh", "textbook", "import"])
def test_a_replaced_training_comes_back(taught, tmp_path, kind):
    few = sources(tmp_path, range(5))
    if kind == "import":
        assert command("train", "--db", tmp_path / "other", *few) == 0
        assert command("export", "--db", tmp_path / "other", tmp_path / "export") == 0
    args = {
        "fresh": ["train", "--fresh", *few],
        "textbook": ["train", "--fresh", "--method", "textbook", *few],
        "import": ["import", "--force", tmp_path / "export"],
    }
    before = training(taught)
    assert command(*args[kind]) == 0
    after = training(taught)
    assert sound(taught) == [3, 2]
    for wanted in before, after, before:
        assert command("undo") == 0
        assert training(taught) == wanted


def test_what_was_learned_after_a_fresh_start_outlasts_its_undoing(taught, tmp_path):
    before = labels(taught)
    assert command("train", "--fresh", *sources(tmp_path, range(5))) == 0
    Filter().learn(mail(7), "spam")
    assert command("undo", 2) == 0
    assert labels(taught) == before | {digests([mail(7)])[0]: 1}
    assert sound(taught) == [60, 61]


def test_only_the_last_replaced_trainings_are_kept(db, tmp_path):
    few = sources(tmp_path, range(4))
    for _ in range(5):
        assert command("train", "--fresh", *few) == 0
    assert [item.undoable for item in Engine().history()] == [False] * 2 + [True] * 3


def test_a_replaced_training_gives_way_to_the_size_limit(db, tmp_path):
    many = sources(tmp_path, range(60), 500)
    assert command("train", "--method", "textbook", *many) == 0
    assert command("train", "--fresh", *sources(tmp_path / "other", range(100, 160), 500)) == 0
    limit(db, max(1, size_of(db) / 1e6))
    rows = len(Engine().database.kept())
    while Engine().history()[1].undoable:
        Filter().learn(mail(rows + 1000, 2000), "spam")
        rows += 1
        assert size_of(db) <= Engine().settings().size_limit and rows < 200
    assert len(Engine().database.kept()) == rows


def test_undoing_a_sites_import_restores_its_users_too(taught, tmp_path, capsys):
    def everything():
        return scores(taught), Filter(user="ann").classify(HAM), Engine().for_user("ann").known()

    Filter(user="ann").learn(SPAM, "ham")
    assert command("export", tmp_path / "export") == 0
    Filter(user="ann").learn(HAM, "spam")
    Filter().learn(mail(1), "spam")
    before = everything()
    assert command("import", "--force", tmp_path / "export") == 0
    after = everything()
    assert said(capsys, "undo")[1] == "restored the training of 1 user with it"
    assert everything() == before != after
    assert command("undo") == 0 and everything() == after


@pytest.mark.parametrize("which", [["2-41"], ["41..2"], ["2-999"], ["--since", "30m"]])
def test_many_corrections_are_undone_in_one_step(trained, capsys, monkeypatch, which):
    ann, engine, now = Filter(user="ann"), Engine().for_user("ann"), time.time
    with monkeypatch.context() as patch:
        patch.setattr(time, "time", lambda: now() - 3600)
        ann.learn(HAM, "ham")
    before = engine.known(), ann.classify(HAM)
    for raw, label in [*((mail(n), "spam") for n in range(38)), (HAM, "spam"), (mail(0), "ham")]:
        ann.learn(raw, label)
    after = engine.known()
    assert said(capsys, "undo", *which, "--user", "ann") == [
        "undid 40 changes, from 2 to 41: 1 restored, 38 forgotten"
    ]
    assert (engine.known(), ann.classify(HAM)) == before
    assert command("undo", "--user", "ann") == 0 and engine.known() == after


def test_since_takes_a_time_of_day_or_a_date(trained, capsys):
    assert command("undo", "--since", "2999-01-01 10:00") == os.EX_NOINPUT
    assert "nothing was changed since then" in capsys.readouterr().err
    assert command("undo", 1, "--since", "1h") == os.EX_USAGE
    assert command("undo", "--since", "2001-01-01") == 0 and sound(trained) == [0, 0]
    assert command("undo", "--since", "0:00") == 0


@pytest.mark.slow
def test_moved_messages_need_little_room_in_a_users_history(trained):
    ann, engine = Filter(user="ann"), Engine().for_user("ann")
    raws = [HAM + b"%d\n" % n + mail(0, 150) for n in range(30)]
    ann.learn_many(raws, "ham")
    before = engine.known(), {entry.digest: entry.row for entry in engine.database.kept()}
    for raw in raws:
        ann.learn(raw, "spam")
    assert sum(item.size for item in engine.history()) < sum(map(len, before[1].values())) / 2
    assert command("undo", "2-31", "--user", "ann") == command("check") == 0
    assert (engine.known(), {entry.digest: entry.row for entry in engine.database.kept()}) == before


def test_changes_that_were_pushed_out_are_owned_up_to(trained, monkeypatch, capsys):
    monkeypatch.setattr(history_module, "TIERS", ((0, 3), (2, 5), (32, 5)))
    for number in range(5):
        Filter(user="ann").learn(mail(number), "spam")
    assert command("undo", "--since", "1h", "--user", "ann") == 0
    assert "up to 2 more changes can no longer be undone" in capsys.readouterr().err
