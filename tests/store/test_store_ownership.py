"""Who may read and write a database's files."""

import os
import shutil
import stat
import tarfile
import tempfile
from pathlib import Path

import pytest
from stores import (
    Child,
    command,
    contents,
    database,
    die_in_mid_commit,
    mail,
    scores,
    sound,
    sources,
)
from support import HAM, ROOT, spamnb

from spamnb import Filter
from spamnb._model.weighted import DEFAULT
from spamnb._store.users import erase

GROUP = 54320
OWNER, MEMBER, STRANGER = (54321, 54321, [GROUP]), (54322, 54322, [GROUP]), (54323, 54323, [])


def attributes(db):
    found = {path.name: path.stat() for path in db.iterdir()}
    return {name: (s.st_uid, s.st_gid, stat.S_IMODE(s.st_mode)) for name, s in found.items()}


@pytest.fixture
def shared(trained):
    """Make a database of OWNER and GROUP with the given modes, where other users can reach it."""
    with tempfile.TemporaryDirectory(dir="/tmp") as top:
        os.chmod(top, 0o755)
        try:
            os.chown(top, OWNER[0], GROUP)
        except OSError:
            pytest.skip("acting as other users takes root")
        scores(trained)  # loads what a child will need

        def make(directory_mode, file_mode):
            db = shutil.copytree(trained, Path(top, "db"))
            for path in [db, *db.iterdir()]:
                os.chown(path, OWNER[0], GROUP)
                path.chmod(directory_mode if path == db else file_mode)
            return db

        yield make


def learn(db, number):
    return Filter(db).learn(mail(number), "spam")


@pytest.mark.parametrize("exists", [False, True])
def test_a_new_database_is_private(db, exists):
    if exists:
        db.mkdir(0o755)
    spamnb("learn", "ham", stdin=HAM, umask=0)
    assert exists or stat.S_IMODE(db.stat().st_mode) == 0o700
    assert {name: found[2] for name, found in attributes(db).items()} == {
        "messages.sqlite": 0o600,
        "tokens": 0o600,
    }


def test_a_rewrite_keeps_each_files_mode(trained, tmp_path):
    (trained / "tokens").chmod(0o644)
    (trained / "messages.sqlite").chmod(0o640)
    before, old = attributes(trained), contents(trained)["tokens"]
    spamnb("train", "--fresh", *sources(tmp_path, range(4)), umask=0o077)
    assert attributes(trained) == before
    assert contents(trained)["tokens"][:100] != old[:100]


@pytest.mark.slow
def test_root_keeps_the_owner_group_and_mode(shared, tmp_path):
    db = shared(0o750, 0o640)
    before = attributes(db)
    for args in [
        ["export", tmp_path / "export"],
        ["train", "--fresh", *sources(tmp_path, range(40))],
        ["import", "--force", tmp_path / "export"],
        ["prune", "--size", "500kB"],
    ]:
        assert command(*args, "--db", db) == 0
        assert attributes(db) == before
    (db / "tokens").unlink()
    scores(db)
    assert attributes(db) == before
    die_in_mid_commit(db)
    assert Child(learn, db, 1, user=OWNER).result() == "new"


def test_root_creates_files_for_the_directorys_owner(shared):
    db = shared(0o755, 0o600)
    for path in list(db.iterdir()):
        path.unlink()
    learn(db, 1)
    assert set(attributes(db).values()) == {(OWNER[0], GROUP, 0o600)}


@pytest.mark.slow
def test_a_group_shares_a_database(shared):
    db = shared(0o2770, 0o660)
    ham, spam = sound(db)
    for number, user in enumerate([MEMBER, OWNER, MEMBER]):
        (db / "tokens").unlink()
        assert Child(learn, db, number, user=user).result() == "new"
        assert {found[1:] for found in attributes(db).values()} == {(GROUP, 0o660)}
    assert sound(db) == [ham, spam + 3]


def test_a_group_that_cannot_be_kept_is_not_swapped_for_another(shared):
    db = shared(0o750, 0o640)
    (db / "tokens").unlink()
    Child(scores, db, user=(OWNER[0], 100, [])).result()
    assert attributes(db)["tokens"] == (OWNER[0], 100, 0o600)


HAPPENINGS = {
    "nothing": lambda db: None,
    "a writer was killed": die_in_mid_commit,
    "the snapshot is lost": lambda db: (db / "tokens").unlink(),
    "the snapshot is cut": lambda db: os.truncate(db / "tokens", 100_000),
    "the snapshot is unreadable": lambda db: (db / "tokens").chmod(0o600),
    "it was copied": lambda db: os.utime(db / "messages.sqlite", (1, 1)),
}


@pytest.mark.slow
@pytest.mark.parametrize("directory_mode", [0o750, 0o710])
@pytest.mark.parametrize("happening", HAPPENINGS)
def test_a_user_who_may_only_read_can_classify(shared, happening, directory_mode):
    db = shared(directory_mode, 0o640)
    before = scores(db)
    HAPPENINGS[happening](db)
    files = contents(db)
    assert Child(scores, db, user=MEMBER).result() == before
    assert contents(db) == files


def test_a_reader_sees_a_commit_that_is_not_in_the_snapshot(shared):
    db = shared(0o750, 0o640)
    before, old = scores(db), (db / "tokens").read_bytes()
    learn(db, 1)
    after = scores(db)
    (db / "tokens").write_bytes(old)
    assert Child(scores, db, user=MEMBER).result() == after != before


@pytest.mark.parametrize("user", [MEMBER, STRANGER])
def test_a_user_who_may_not_write_is_told_so(shared, user):
    db = shared(0o750, 0o640)
    before, message = contents(db), db.parent / "message"
    message.write_bytes(HAM)
    message.chmod(0o644)
    assert command("learn", "ham", message) == 0  # loads what the child will need
    child = Child(command, "learn", "ham", message, "--db", db, user=user)
    assert child.result() == os.EX_NOPERM
    assert "run as its owner" in child.errors
    assert contents(db) == before


def test_a_reader_can_check_but_not_repair(shared):
    db = shared(0o750, 0o640)
    assert Child(command, "check", "--db", db, user=MEMBER).result() == 0
    (db / "tokens").unlink()
    child = Child(command, "check", "--db", db, user=MEMBER)
    assert child.result() == os.EX_IOERR
    assert "the snapshot was missing" in child.errors


@pytest.mark.slow
@pytest.mark.parametrize("names", [["messages.sqlite"], ["messages.sqlite", "tokens"]])
def test_a_user_who_may_only_read_can_classify_with_format_1(shared, trained, names):
    (trained / "tokens").unlink()
    with tarfile.open(ROOT / "tests/compatibility/0.1.0/files.tar.xz") as archive:
        for name in names:
            (trained / name).write_bytes(archive.extractfile(f"./weighted/{name}").read())
    db = shared(0o750, 0o640)
    before = contents(db)
    assert Child(scores, db, user=MEMBER).result() == scores(trained)
    assert Child(command, "status", "--db", db, user=MEMBER).result() == 0
    assert contents(db) == before


def test_root_creates_a_user_for_the_sites_owner(shared):
    db = shared(0o2770, 0o660)
    with database(db).for_user("ann").transaction(write=True, create=DEFAULT) as change:
        change.commit()
    paths = [db / "users", *(db / "users").rglob("*")]
    assert {(path.stat().st_uid, path.stat().st_gid) for path in paths} == {(OWNER[0], GROUP)}
    assert Child(erase, database(db).for_user("ann"), user=MEMBER).result()
