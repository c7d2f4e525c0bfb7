"""The store, with processes that are killed, that crowd it, or that run out of disk."""

import json
import os
import random
import resource
import select
import shutil
import signal
import sqlite3
import subprocess
import sys
import time
import traceback
from contextlib import closing

import pytest
from stores import (
    Child,
    command,
    contents,
    die_in_mid_commit,
    label_of,
    mail,
    scores,
    sound,
    sources,
    sql,
)
from support import HAM, SPAM, SPAMNB, spamnb

from spamnb import Filter
from spamnb._engine import training_run
from spamnb._engine.engine import Engine
from spamnb._message.digest import digests
from spamnb._model.entry import Entry
from spamnb._model.plain.rows import pack_rows
from spamnb._model.weighted import DEFAULT
from spamnb._store.database import Database
from spamnb._store.directory import DatabaseDir
from spamnb._store.snapshot import file as snapshot
from spamnb._store.snapshot import writer as draft
from spamnb._store.snapshot.cache import SnapshotCache


def stored(db):
    """Each message's label, by digest. The database is opened as a hook would open it."""
    scores(db)
    if not Engine(db).state().generation:
        return {}
    sound(db)
    return dict(sql(db, "SELECT digest, label FROM messages"))


def labelled(numbers):
    return {digests([mail(number)])[0]: number % 2 for number in numbers}


@pytest.fixture
def steps(tmp_path, monkeypatch):
    """Commands that take each way into the store, and the training that each leaves."""
    monkeypatch.setattr(snapshot, "_LOG_RECORDS", 2)
    monkeypatch.setattr(training_run, "_CHUNK_BYTES", 100_000)
    first, second = sources(tmp_path / "1", range(40)), sources(tmp_path / "2", range(40, 160))
    single = sources(tmp_path / "3", range(160, 162))
    return [
        (["train", *first], labelled(range(40))),
        (["learn", "ham", single[0]], labelled([*range(40), 160])),
        (["learn", "spam", single[1]], labelled([*range(40), 160, 161])),
        (["train", *second], labelled(range(162))),
        (["train", "--fresh", *first], labelled(range(40))),
    ]


@pytest.mark.slow
@pytest.mark.parametrize(("how", "times"), [(signal.SIGKILL, 100), (signal.SIGINT, 25)])
def test_a_signal_at_a_random_moment(db, tmp_path, steps, how, times):
    durations = []
    for number, (args, _) in enumerate(steps):
        db.mkdir(exist_ok=True)
        shutil.copytree(db, tmp_path / f"before-{number}")
        start = time.monotonic()
        assert Child(command, *args).result() == 0
        durations.append(time.monotonic() - start)

    def job(args, started):
        signal.signal(signal.SIGINT, signal.default_int_handler)
        code = None
        try:
            os.write(started, b".")
            code = command(*args)
            signal.signal(signal.SIGINT, signal.SIG_IGN)
        except KeyboardInterrupt:
            # Only this frame and the edges of `main` lie outside the command's own handling.
            frames = traceback.extract_tb(sys.exception().__traceback__)
            assert "_run" not in [frame.name for frame in frames]
        return code

    chance, struck = random.Random(how), 0
    while struck < times:
        number = chance.randrange(len(steps))
        (args, after), before = steps[number], steps[number - 1][1] if number else {}
        shutil.rmtree(db)
        shutil.copytree(tmp_path / f"before-{number}", db)
        ready, started = os.pipe()
        child = Child(job, args, started)
        os.close(started)
        os.read(ready, 1)
        os.close(ready)
        time.sleep(chance.uniform(0, durations[number]))
        os.kill(child.pid, how)
        assert child.wait() in (0, -signal.SIGKILL), child.errors
        assert child.errors == ""
        assert child.value in (None, 0, 130)
        found = stored(db)
        if child.value == 0:
            assert found == after
            durations[number] *= 0.8
            continue
        struck += 1
        if "--fresh" in args:
            assert found in (before, after)
        else:
            assert before.items() <= found.items() <= after.items()
        assert command(*args) == 0
        assert stored(db) == after


@pytest.mark.slow
def test_every_learn_that_returned_is_held(db):
    def job(start, returned):
        spam_filter = Filter(db)
        for number in range(start, 10_000):
            spam_filter.learn(mail(number), label_of(number))
            os.write(returned, b".")

    chance, done = random.Random(1), 0
    for _ in range(20):
        acknowledged, returned = os.pipe()
        child = Child(job, done, returned)
        os.close(returned)
        select.select([acknowledged], [], [])
        time.sleep(chance.uniform(0, 0.02))
        assert child.kill() == -signal.SIGKILL
        with open(acknowledged, "rb") as file:
            done += len(file.read())
        assert stored(db) in (labelled(range(done)), labelled(range(done + 1)))


@pytest.mark.slow
def test_ctrl_c_while_waiting_for_the_lock_is_quiet(trained, tmp_path):
    before = contents(trained)
    with Database(trained).transaction(write=False):
        how = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        learning = subprocess.Popen([SPAMNB, "learn", "spam"], **how)
        learning.stdin.write(SPAM + b"\n" * 1_000_000)  # more than a pipe holds: it has started
        learning.stdin.close()
        with pytest.raises(subprocess.TimeoutExpired):
            learning.wait(0.3)
        learning.send_signal(signal.SIGINT)
        with learning:
            assert (learning.wait(60), learning.stderr.read()) == (130, b"")
    assert contents(trained) == before


@pytest.mark.slow
def test_a_half_written_commit_is_undone(trained):
    before, counts = scores(trained), sound(trained)
    die_in_mid_commit(trained)
    assert scores(trained) == before
    assert sound(trained) == counts
    assert sorted(contents(trained)) == ["messages.sqlite", "tokens"]


def learn_and_die_before_publishing(db):
    def job():
        draft.SnapshotWriter.write = lambda self: os.kill(os.getpid(), signal.SIGKILL)
        Filter(db).learn(mail(1), "spam")

    assert Child(job).wait() == -signal.SIGKILL


def test_a_commit_that_was_not_published_is_seen(trained, tmp_path):
    twin = shutil.copytree(trained, tmp_path / "twin")
    Filter(twin).learn(mail(1), "spam")
    learn_and_die_before_publishing(trained)
    assert scores(trained) == scores(twin)


def test_learning_again_publishes_it_where_the_clock_is_coarse(trained, tmp_path, monkeypatch):
    monkeypatch.setattr(DatabaseDir, "stamp", lambda self: (1, 1))
    twin = shutil.copytree(trained, tmp_path / "twin")
    Filter(twin).learn(mail(1), "spam")
    before = scores(trained)
    learn_and_die_before_publishing(trained)
    assert scores(trained) == before
    assert Filter(trained).learn(mail(1), "spam") == "known"
    assert scores(trained) == scores(twin) != before


@pytest.mark.slow
@pytest.mark.parametrize("is_new", [True, False])
def test_fifty_processes_learn_at_once_while_others_classify(db, tmp_path, request, is_new):
    before = {} if is_new else stored(request.getfixturevalue("trained"))
    ham, spam = sources(tmp_path, range(100))
    gate, opener = os.pipe()

    def learn(number):
        os.read(gate, 1)
        codes = [command("learn", "ham", ham / f"{2 * number}.eml")]
        codes.append(command("learn", "spam", spam / f"{2 * number + 1}.eml"))
        return codes, Filter(db).learn(mail(100), "ham")

    def classify(long_lived):
        spam_filter, seen = Filter(db), 0
        while not (tmp_path / "done").exists():
            spam_filter = spam_filter if long_lived else Filter(db)
            assert is_new or spam_filter.classify(HAM).score < spam_filter.classify(SPAM).score
            assert seen <= (seen := sum(spam_filter._engine.state().messages))
            time.sleep(0.002)
        return sum(spam_filter._engine.state().messages)

    readers = [Child(classify, long_lived) for long_lived in (True, False, False)]
    writers = [Child(learn, number) for number in range(50)]
    os.write(opener, b"." * 50)
    try:
        results = [writer.result() for writer in writers]
    finally:
        (tmp_path / "done").touch()
        os.close(gate)
        os.close(opener)
    assert [reader.result() for reader in readers] == [len(before) + 101] * 3
    assert sorted(results) == [([0, 0], "known")] * 49 + [([0, 0], "new")]
    assert stored(db) == before | labelled(range(101))


@pytest.mark.slow
@pytest.mark.parametrize("situation", ["usual", "first training", "snapshot lost"])
def test_classifying_does_not_wait_for_a_training(db, request, situation):
    if situation != "first training":
        request.getfixturevalue("trained")
    before = scores(db)
    script = "import sys, spamnb; print(spamnb.Filter().classify(sys.stdin.read()).score)"
    (row,) = pack_rows([random.Random(0).randbytes(40_000)])
    with Database(db).transaction(write=True, create=DEFAULT) as change:
        change.add([Entry(bytes([n]) * 16, 0, 0, 0.0, 1, row) for n in range(200)])  # 6 MB
        if situation == "snapshot lost":
            (db / "tokens").unlink()
        assert (
            float(subprocess.check_output([sys.executable, "-c", script], input=HAM)) == before[0]
        )


def test_classifying_does_not_wait_for_another_program(trained):
    before = scores(trained)
    os.utime(trained / "messages.sqlite", (1, 1))
    with closing(sqlite3.connect(trained / "messages.sqlite")) as other:
        other.execute("BEGIN EXCLUSIVE")
        done = subprocess.run(
            [SPAMNB, "classify", "--json"], input=HAM, capture_output=True, timeout=50
        )
    assert json.loads(done.stdout)["score"] == before[0]


@pytest.mark.slow
def test_a_learn_gets_in_between_the_commits_of_a_long_training(db, tmp_path, monkeypatch):
    monkeypatch.setattr(training_run, "_CHUNK_BYTES", 100_000)
    learn, counts = training_run.TrainingRun._commit_chunk, []

    def then_another_process_learns(*args, **how):
        outcomes = learn(*args, **how)
        spamnb("learn", "spam", stdin=mail(1001 + 2 * len(counts)))
        counts.append(sum(sound(db)))
        return outcomes

    monkeypatch.setattr(training_run.TrainingRun, "_commit_chunk", then_another_process_learns)
    assert command("train", *sources(tmp_path, range(200))) == 0
    assert counts[0] < 200
    assert sound(db) == [100, 100 + len(counts)]


@pytest.mark.slow
@pytest.mark.parametrize("room", [0, 10_000])
@pytest.mark.parametrize("options", [[], ["--fresh"]])
def test_a_file_that_cannot_grow(trained, tmp_path, options, room):
    before, counts = scores(trained), sound(trained)
    args = ["train", *options, *sources(tmp_path, range(200), 1000)]
    most = (trained / "messages.sqlite").stat().st_size + room

    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (most, most))

    done = spamnb(*args, code=os.EX_IOERR, preexec_fn=limit)
    assert done.stderr.count(b"\n") == 1
    assert b"nothing was changed: check the disk's free space" in done.stderr
    assert (scores(trained), sound(trained)) == (before, counts)
    spamnb(*args)


@pytest.mark.slow
def test_a_first_training_that_fills_the_disk_frees_it_again(db, tmp_path):
    args = ["train", *sources(tmp_path, range(3000), 1000)]

    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (500_000, 500_000))

    spamnb(*args, code=os.EX_IOERR, preexec_fn=limit)
    assert sum(file.stat().st_size for file in db.iterdir()) < 100_000
    spamnb(*args)


@pytest.fixture
def small_disk(tmp_path):
    disk = tmp_path / "disk"
    disk.mkdir()
    mount = ["mount", "-t", "tmpfs", "-o", "size=8m", "tmpfs", disk]
    if os.geteuid() or not shutil.which("mount") or subprocess.run(mount).returncode:
        pytest.skip("mounting a small tmpfs takes root")
    yield disk
    subprocess.run(["umount", "-l", disk], check=True)


def fill(disk, room):
    (disk / "filler").unlink(missing_ok=True)
    (disk / "filler").write_bytes(bytes(shutil.disk_usage(disk).free - room))


@pytest.mark.slow
def test_a_disk_that_fills_at_each_point_of_a_training(trained, small_disk, tmp_path, capsys):
    db, before, counts = small_disk / "db", scores(trained), sound(trained)
    args = ["train", *sources(tmp_path, range(40))]
    shutil.copytree(trained, tmp_path / "before")
    assert command(*args) == 0
    after, codes = scores(trained), set()
    for room in [0, *(4096 * 2**n for n in range(10))]:
        shutil.rmtree(db, ignore_errors=True)
        (small_disk / "filler").unlink(missing_ok=True)
        shutil.copytree(tmp_path / "before", db)
        fill(small_disk, room)
        code = command(*args, "--db", db)
        assert scores(db) == (before if code else after)
        assert sorted(contents(db)) == ["messages.sqlite", "tokens"]
        if code:
            assert "nothing was changed: check the disk's free space" in capsys.readouterr().err
            assert sound(db) == counts
        codes.add(code)
    assert codes == {os.EX_IOERR, 0}


def test_a_disk_that_fills_between_commit_and_snapshot(trained, small_disk, tmp_path, monkeypatch):
    db, args = small_disk / "db", ["train", *sources(tmp_path, range(40))]
    shutil.copytree(trained, db)
    assert command(*args) == 0
    publish = SnapshotCache.publish
    monkeypatch.setattr(
        SnapshotCache, "publish", lambda *args: fill(small_disk, 0) or publish(*args)
    )
    assert command(*args, "--db", db) == 0
    assert Database(db).cache.open_file().state.messages == [60, 60]
    assert scores(db) == scores(trained)
    assert sorted(contents(db)) == ["messages.sqlite", "tokens"]


def test_a_first_training_on_a_full_disk(small_disk):
    db = small_disk / "db"
    fill(small_disk, 0)
    assert b"free space" in spamnb("learn", "ham", "--db", db, stdin=HAM, code=os.EX_IOERR).stderr
    assert Filter(db).classify(HAM).label == "unsure"
    (small_disk / "filler").unlink()
    spamnb("learn", "ham", "--db", db, stdin=HAM)
    assert sound(db) == [1, 0]
    assert sql(db, "PRAGMA auto_vacuum") == [(1,)]
