"""The databases of a site's users, on each store."""

import json
import os
import stat

import pytest
from stores import command, database, label_of, mail, sound, teach
from support import HAM

from spamnb import Filter
from spamnb._store.admin.check import check
from spamnb._store.users import erase

NAMES = ["ann", "../../x", "", ".", "a\0b", "\udcff", "'; DROP TABLE rows; --%s?", "é" * 50_000]


def entries_of(user):
    with user.entries() as entries:
        return [list(entry.__reduce__()[1]) for entry in entries.every()]


def test_any_text_is_a_name_of_its_own(either, tmp_path):
    site = database(either)
    for count, name in enumerate(NAMES, 1):
        teach(site.for_user(name), range(0, 2 * count, 2))
    wanted = sorted((name, count, 0) for count, name in enumerate(NAMES, 1))
    assert [user[:3] for user in site.users()] == wanted
    assert [(name, *site.for_user(name).state().messages) for name in sorted(NAMES)] == wanted
    assert os.listdir(tmp_path) == ["db"] and site.state().generation == 0


def test_reading_creates_nothing(either):
    Filter().learn(HAM, "ham")
    before, user = sorted(either.rglob("*")), database(either).for_user("ann")
    assert user.state().generation == 0 and user.find(bytes(16)) is None
    assert user.users() == []
    assert sorted(either.rglob("*")) == before


def test_a_user_takes_the_sites_modes(trained):
    trained.chmod(0o2770)
    (trained / "messages.sqlite").chmod(0o660)
    teach(database(trained).for_user("ann"), [0])
    paths = [trained / "users", *(trained / "users").rglob("*")]
    assert sorted(stat.S_IMODE(path.stat().st_mode) for path in paths) == [0o660] * 2 + [0o2770] * 2


def test_a_user_is_small(db):
    user = database(db).for_user("ann")
    teach(user, [0])
    assert user.directory.size() < 40_000
    teach(user, range(200), 100)
    assert user.directory.size() < 1_500_000


def test_a_removed_user_starts_from_nothing(either):
    site = database(either)
    ann, bob = site.for_user("ann"), site.for_user("bob")
    teach(ann, range(4))
    teach(bob, range(2))
    assert ann.state().messages == [2, 2]
    assert [erase(site.for_user(name)) for name in ("ann", "ann", "nobody")] == [True, False, False]
    assert ann.state().generation == 0 and len(os.listdir(either / "users")) == 1
    assert [user.name for user in site.users()] == ["bob"]
    teach(ann, [0])
    assert check(ann).messages == [1, 0]


@pytest.fixture
def exported(db, tmp_path):
    """An export of a site with users."""
    source = tmp_path / "source"
    Filter(source).learn_many((mail(number), label_of(number)) for number in range(6))
    for count, name in enumerate(NAMES[:6], 1):
        teach(database(source).for_user(name), range(count))
    assert command("export", "--db", source, tmp_path / "export") == 0
    return tmp_path / "export"


def test_an_export_carries_the_users(either, exported, tmp_path):
    assert json.loads(exported.read_text().splitlines()[0])["version"] == 3
    assert command("import", exported) == command("export", tmp_path / "again") == 0
    assert (tmp_path / "again").read_bytes() == exported.read_bytes()
    for name in NAMES[:6]:
        user = database(either).for_user(name)
        assert entries_of(user) == entries_of(database(tmp_path / "source").for_user(name))
        assert check(user).repaired is None


def test_replacing_a_user_takes_force(either, exported, capsys):
    teach(database(either).for_user("ann"), [7])
    assert command("import", exported) == os.EX_CANTCREAT
    assert "the user ann already has 1 message" in capsys.readouterr().err
    assert database(either).state().generation == 0
    assert command("import", "--force", exported) == 0
    assert database(either).for_user("ann").state().messages == [1, 0]
    assert sound(either) == [3, 3]


def test_an_export_without_its_last_lines_is_refused(db, exported):
    lines = exported.read_text().splitlines(keepends=True)
    for count in range(len(lines)):
        exported.write_text("".join(lines[:count]))
        assert command("import", exported) == os.EX_DATAERR
    assert not db.exists()


def test_every_value_of_an_export_has_a_checksum(db, exported):
    lines, tried = [json.loads(line) for line in exported.read_text().splitlines()], 0
    other = {"ham": "spam", "spam": "ham", "weighted": "textbook"}
    for line in lines[0], lines[1], lines[7]:
        for key, value in list(line.items()):
            if isinstance(value, str):
                line[key] = other.get(value, "f" * 32)
            else:
                line[key] = [*value, 9] if isinstance(value, list) else value + 1
            exported.write_text("\n".join(map(json.dumps, lines)))
            assert command("import", exported) == os.EX_DATAERR, key
            line[key], tried = value, tried + 1
    assert tried == 27 and not db.exists()
    exported.write_text("\n".join(map(json.dumps, lines)))
    assert command("import", exported) == 0


def test_a_user_without_training_is_nobody(either):
    Filter().learn(mail(0), "ham")
    for args in ["undo", "--user"], ["users", "promote"], ["users", "remove"], ["check", "--user"]:
        assert command(*args, "nobody") == os.EX_NOINPUT
    assert not Filter(user="nobody").forget(mail(0))
    assert not (either / "users").exists()


def test_check_reads_the_users_too(either, capsys):
    site = database(either)
    for name in "ann", "bob":
        teach(site.for_user(name), range(4))
    os.truncate(site.for_user("bob").directory.snapshot, 100)
    assert command("check") == 0
    repaired = "repaired for bob: the snapshot was damaged\n"
    assert capsys.readouterr().out == f"{repaired}the training of 2 users is sound\n"
    with site.for_user("ann").transaction(write=True) as change:
        change.entries.run("UPDATE messages SET weight = weight + 64")
        change.commit()
    assert command("check") == os.EX_DATAERR
    out, err = capsys.readouterr()
    assert out == "the training of 1 other user is sound\n" and "fails its checksum" in err
