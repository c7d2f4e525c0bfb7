"""From format 1 to today's, in the first commit."""

import os
import random
import shutil
import tarfile
import time

import pytest
from stores import Child, command, contents, database, mail, scores, sound, sql, unnoticed
from support import ROOT

from spamnb import Filter


@pytest.fixture(scope="module")
def _released(tmp_path_factory):
    path = tmp_path_factory.mktemp("released")
    with tarfile.open(ROOT / "tests/compatibility/0.1.0/files.tar.xz") as archive:
        for name in "messages.sqlite", "tokens":
            (path / name).write_bytes(archive.extractfile(f"./weighted/{name}").read())
    return path


@pytest.fixture
def old(db, _released):
    """Both files are as release 0.1.0 wrote them."""
    return shutil.copytree(_released, db)


def version(db):
    return sql(db, "PRAGMA user_version")[0][0]


def entries(db):
    with database(db).entries() as found:
        return {e.digest: list(e.__reduce__()[1]) for e in found.every()}


@pytest.mark.slow
def test_only_a_commit_migrates(old, tmp_path, capsys):
    before = contents(old)["messages.sqlite"]
    (tmp_path / "new").write_bytes(mail(1))
    for args in [
        ["status"],
        ["check"],
        ["history"],
        ["export", tmp_path / "export"],
        ["forget", tmp_path / "new"],
        ["prune", "--size", "500kB", "--dry-run"],
    ]:
        assert command(*args) == 0
        assert contents(old)["messages.sqlite"] == before
    assert "Token scheme   1" in capsys.readouterr().out
    was, scored = entries(old), scores(old)
    assert command("learn", "spam", tmp_path / "new") == command("undo") == 0
    assert version(old) == 3 and database(old).state().method.scheme == 1
    assert (entries(old), scores(old), sound(old)) == (was, scored, [60, 60])


@pytest.mark.slow
def test_a_kill_leaves_one_format_or_the_other(old, _released):
    def learn():
        Filter(old).learn(mail(1), "spam")

    before, start = (1, scores(old), sound(old)), time.monotonic()
    Child(learn).result()
    duration, after = time.monotonic() - start, (3, scores(old), sound(old))
    chance, seen = random.Random(0), []
    while len(seen) < 30 or len(set(seen)) < 2:
        shutil.rmtree(old)
        shutil.copytree(_released, old)
        child = Child(learn)
        time.sleep(chance.uniform(0, duration) * (1 + len(seen) // 30))
        child.kill()
        found = scores(old), sound(old)
        seen.append(version(old))
        assert (seen[-1], *found) in (before, after)


def test_a_damaged_weight_is_not_adopted(old, capsys):
    wanted = scores(old)
    unnoticed(old, "UPDATE messages SET weight = weight + 64 WHERE weight = 1")
    before = contents(old)
    assert command("check") == command("prune", "--size", "500kB") == os.EX_DATAERR
    assert capsys.readouterr().err.count("its weights disagree with the snapshot") == 2
    assert contents(old) == before and scores(old) == wanted
    (old / "tokens").unlink()  # the cure that is named
    assert command("check") == 0
