import json
import os
import subprocess
import sys
import tomllib

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import HAM, SPAM, spamnb

from spamnb import Filter, SettingsError
from spamnb._base.stamps import file_stamp
from spamnb._config.settings import MAX_FILE_BYTES, Settings, parse
from spamnb._store.directory import DatabaseDir


def write(db, content):
    db.mkdir(exist_ok=True)
    (db / "settings.toml").write_bytes(content.encode() if isinstance(content, str) else content)


def load(db, **overrides):
    return Settings(DatabaseDir(db), **overrides).current()


def test_defaults_need_no_file(db):
    settings = load(db)
    assert (settings.cost, settings.size_limit) == (9, 100_000_000)
    assert not db.exists()


@pytest.mark.parametrize("start", ["", "\ufeff", "\n\n"])
@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
def test_the_file_as_editors_save_it(db, start, line_end):
    lines = ["# mine", "cost = 20", "size_limit_mb = 2.5", 'allow = ["Ann@Example.COM"]', ""]
    write(db, start + line_end.join(lines))
    settings = load(db)
    assert (settings.cost, settings.size_limit) == (20, 2_500_000)
    assert settings.entries("allow") == ["ann@example.com"]


def test_overrides_win_and_add(db):
    write(db, 'cost = 20\nallow = ["a.example"]\nblock = ["b.example", "c.example"]')
    settings = load(db, cost=3, allow=iter(["b.example"]))
    assert settings.cost == 3
    assert settings.entries("allow") == ["a.example", "b.example"]
    assert settings.entries("block") == ["c.example"]


@pytest.mark.parametrize(
    ("content", "named"),
    [
        ("cots = 9", "'cots' is not a setting"),
        ("Cost = 9", "'Cost' is not a setting"),
        ("[spamnb]\ncost = 9", "'spamnb' is not a setting"),
        ('cost = "9"', "cost is '9'"),
        ("cost = true", "cost is True"),
        ("cost = nan", "cost is nan"),
        ("cost = inf", "cost is inf"),
        ("cost = 0.5", "cost is 0.5"),
        ("cost = 1" + "0" * 400, "cost is 1000"),
        ("size_limit_mb = 0", "size_limit_mb is 0"),
        ('allow = "ann@example.com"', "allow is 'ann@example.com'"),
        ("block = [1]", "block is [1]"),
        ("[allow]", "allow is {}"),
        ('block = ["ann"]', "cannot block 'ann'"),
        ('allow = ["a.example"]\nblock = ["A.example"]', "a.example is both"),
        ("\ncost: 9", "line 2"),
        ("allow = " + "[" * 5000, "is not TOML"),
        ("cost = 9".encode("utf-16"), "is not UTF-8"),
        ("#" * (MAX_FILE_BYTES + 1), "1,000,000 bytes at most"),
    ],
    ids=lambda value: ascii(value[:30]),
)
def test_a_mistake_is_named(db, content, named):
    write(db, content)
    with pytest.raises(SettingsError) as raised:
        Filter().classify(HAM)
    text = str(raised.value)
    assert named in text
    assert text.startswith(str(db / "settings.toml"))
    assert "\n" not in text


def test_a_pipe_in_place_of_the_file_is_not_waited_for(db):
    db.mkdir()
    os.mkfifo(db / "settings.toml")
    with pytest.raises(SettingsError, match="not a regular file"):
        load(db)


@pytest.mark.parametrize("bad", [{"cost": 0}, {"allow": "example.org"}, {"block": ["ann@"]}])
def test_a_bad_argument_is_refused_at_once(bad):
    with pytest.raises(SettingsError):
        Filter(**bad)


def test_commands_exit_with_ex_config(trained):
    assert b"cost is -1.0" in spamnb("classify", "--cost=-1", stdin=HAM, code=78).stderr
    write(trained, "colour = 1")
    assert b"'colour'" in spamnb("classify", stdin=HAM, code=78).stderr


def test_the_cost_sets_the_threshold(trained):
    lines = SPAM.splitlines(keepends=True)
    verdicts = {(part := b"".join(lines[:n])): Filter().classify(part) for n in range(1, 30)}
    part, verdict = next((p, v) for p, v in verdicts.items() if 0.6 < v.probability < 0.99999)
    odds = verdict.probability / (1 - verdict.probability)
    write(trained, f"cost = {odds * 1.1}")
    assert Filter().classify(part).label == "unsure"
    assert spamnb("classify", "--cost", "1", stdin=part).stdout.startswith(b"spam")


def test_a_long_lived_filter_follows_the_file(trained):
    spam_filter = Filter(block=["elsewhere.example"])
    assert spam_filter.classify(SPAM).label == "spam"
    write(trained, 'allow = ["example.com"]')
    assert spam_filter.classify(SPAM).label == "ham"
    write(trained, "allow = [")
    with pytest.raises(SettingsError):
        spam_filter.classify(SPAM)
    (trained / "settings.toml").unlink()
    assert spam_filter.classify(SPAM) == Filter().classify(SPAM)
    assert "block" in spam_filter.classify(b"From: a@elsewhere.example\n\nHello").reason


def test_an_unchanged_file_costs_one_stat(db, monkeypatch):
    write(db, "cost = 20")
    settings, calls, stat = load(db), [], file_stamp
    monkeypatch.setattr("spamnb._config.settings.file_stamp", lambda p: calls.append(p) or stat(p))
    unchanged = settings.current()
    monkeypatch.undo()
    assert unchanged is settings
    assert len(calls) == 1


def test_a_hook_imports_only_what_its_settings_need(trained):
    def hook():
        code = "import sys, spamnb.cli; spamnb.cli.main(['classify']); print(*sys.modules)"
        done = subprocess.run([sys.executable, "-c", code], input=SPAM, capture_output=True)
        return done.stdout.decode().split()

    assert not {"tomllib", "spamnb._config.sender_lists", "spamnb._config.addresses"} & {*hook()}
    write(trained, 'allow = ["Ambrose@example.com"]\nblock = ["mail-2.example.org"]')
    words = hook()
    assert words[0] == "ham"
    assert not {"email_validator", "email", "tomlkit"} & {*words}


def test_a_verdict_says_that_a_list_decided_it(trained):
    plain = json.loads(spamnb("classify", "--json", stdin=SPAM).stdout)
    listed = json.loads(spamnb("classify", "--json", "--allow", "example.com", stdin=SPAM).stdout)
    assert listed == plain | {"label": "ham", "reason": "on the allow list (example.com)"}


PIECES = ["cost", "base", " ", "=", '"', "#", "\n", "\\", "0", "12", "é", "\t", "\x7f", "a b"]
LINES = ['base = "/x=y"\n', "cost = 20\n", "# note\n"]


@given(st.lists(st.sampled_from(PIECES + 4 * LINES), max_size=6).map("".join))
def test_the_quick_reading_of_plain_lines_agrees_with_tomllib(text):
    try:
        wanted = tomllib.loads(text)
    except ValueError:
        with pytest.raises(SettingsError):
            parse(text, "settings.toml")
    else:
        assert parse(text, "settings.toml") == wanted


def test_a_store_or_a_base_does_not_cost_a_hook_tomllib(db):
    write(db, '# shared\nstore = "postgresql:///mail"\nbase = "../site"\ncost = 20\n')
    code = "import sys, spamnb; s = spamnb.Filter()._engine._settings.current()\n"
    code += "print(s.store, s.base, s.cost, 'tomllib' in sys.modules)"
    said = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert said == ["postgresql:///mail", str(db.parent / "site"), "20.0", "False"]


def test_a_bad_store_is_not_quoted(db):
    write(db, 'store = "mysql://ann:secret@db.example.org/mail"')
    with pytest.raises(SettingsError, match="store must be a URL") as raised:
        load(db)
    assert "secret" not in str(raised.value)
