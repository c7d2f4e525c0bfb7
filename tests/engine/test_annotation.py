"""`Filter.annotate`: our fields go in, forged ones go out, and nothing else changes."""

import email
import re
import subprocess
from base64 import b64encode

import dkim
import pytest
from hypothesis import given
from hypothesis import strategies as st
from programs import require
from support import CORPUS, HAM, SPAM, corpus, spamnb

from spamnb import Filter, SettingsError, SpamnbError, tokenize
from spamnb._engine.engine import Engine
from spamnb._engine.headers import VerdictHeaders
from spamnb._model import verdict as verdict_module

OURS = re.compile(rb"X-Spamnb: .*\n(?:X-Spam-Flag: YES\r?\n)?X-Spam-Status: .*\n")
ENVELOPE = b"From ann@example.org Mon Jan  1 00:00:00 2024\n"


@pytest.fixture
def annotate(trained):
    return Filter(trained).annotate


def crlf(raw):
    return raw.replace(b"\n", b"\r\n")


def without_ours(annotated):
    rest, count = OURS.subn(b"", annotated, count=1)
    assert count == 1
    return rest


def test_spam_gets_three_fields_and_ham_two(annotate):
    spam, ham = (email.message_from_bytes(annotate(raw)) for raw in (SPAM, HAM))
    assert re.fullmatch(r"spam; probability=[01]\.\d{3}; score=\d+\.\d\d", spam["X-Spamnb"])
    assert re.fullmatch(r"Yes, score=\d+\.\d required=5.0 tests=SPAMNB_SPAM", spam["X-Spam-Status"])
    assert spam["X-Spam-Flag"] == "YES"
    assert ham["X-Spamnb"].startswith("ham; probability=0.")
    assert ham["X-Spam-Status"].startswith("No, score=")
    assert "X-Spam-Flag" not in ham


@pytest.mark.slow
@pytest.mark.parametrize("save", [bytes, crlf, ENVELOPE.__add__, bytes.rstrip])
def test_corpus_mail_keeps_its_bytes_and_tokens(annotate, save):
    for raw in map(save, corpus("ham") + corpus("spam")):
        annotated = annotate(raw)
        assert without_ours(annotated) == raw
        assert tokenize(annotated) == tokenize(raw)
        assert annotate(annotated) == annotated


def test_an_annotated_message_is_the_same_to_the_training(trained, annotate):
    assert Filter(trained).learn(SPAM, "spam") == "new"
    assert Filter(trained).learn(annotate(SPAM), "spam") == "known"


@pytest.mark.parametrize(
    "before",
    [
        ENVELOPE,
        crlf(ENVELOPE),
        b"From ann@example.org\n",
        ENVELOPE + b">" + ENVELOPE,
        b"\xef\xbb\xbf",
        b"\xef\xbb\xbf\r\n" + ENVELOPE,
        b"\n \n\r\n",
    ],
)
@pytest.mark.parametrize("save", [bytes, crlf])
def test_fields_follow_what_precedes_the_header(annotate, before, save):
    assert annotate(before + save(HAM)) == before + save(annotate(HAM))


def test_a_from_field_with_a_space_is_no_envelope(annotate):
    assert annotate(b"From : ann@example.org (10:30)\n\nHello\n").startswith(b"X-Spamnb:")


@pytest.mark.parametrize(
    "forged",
    [
        b"X-Spamnb: ham; probability=0.000\n",
        b"x-SPAM-flag:NO\n",
        b"X-Spam-Level: ******\nX-Spam-Score: 6\n",
        b"X-Spam-Status \t: No,\n\tscore=-9\n required=5\n",
        b"X-Spam-Status:\n \n No\r\n",
        pytest.param(b"X-Spam-Flag: " + b"NO " * 1_000_000 + b"\n", id="huge"),
    ],
)
@pytest.mark.parametrize("save", [bytes, crlf])
def test_forged_fields_are_removed(annotate, forged, save):
    header, body = SPAM.split(b"\n\n", 1)
    raw = forged + header + b"\n" + forged + forged + b"\n" + body
    assert annotate(save(raw)) == annotate(save(SPAM))


def test_a_broken_line_hides_no_forgery(annotate):
    raw = b"Subject: hello\nnot a field\nX-Spam-Flag: NO\nTo: bo@example.org\n\nHello\n"
    assert without_ours(annotate(raw)) == raw.replace(b"X-Spam-Flag: NO\n", b"")


@pytest.mark.parametrize("save", [bytes, crlf])
def test_lookalikes_stay(annotate, save):
    raw = save(
        b"X-Spammer: a\nX-Spamnb-Login: b\nOld-X-Spamnb: b\nSubject: c\n X-Spam-Flag: d\n"
        + b"X-Long: ".ljust(1 << 20, b"e")
        + b"X-Spam-Flag: f\n\nX-Spam-Flag: g\n"
    )
    assert without_ours(annotate(raw)) == raw


@pytest.mark.parametrize(
    ("text", "gap"),
    [
        (b"Dinner on Friday?", b""),
        (b"From here we walk.\nBring boots.\n", b""),
        (b"\nA body with no header.\n", b""),
        (b"Note: bring boots.\n", b"\n"),
        (b"Hello,\nX-Spam-Flag: YES is what I saw\n  in your mail.\n", b"\n"),
        (b"  An indented start.\n", b"\n"),
    ],
)
def test_bare_text_stays_text(annotate, text, gap):
    annotated = annotate(text)
    assert without_ours(annotated) == gap + text
    assert tokenize(annotated) == tokenize(text)
    assert annotate(annotated) == annotated


PIECES = [ENVELOPE, b"From ", b"To: bo", b"Note:", b"word", b" ", b"\t", b"\n", b"\r\n", b"\0\xff"]


@pytest.mark.slow
@given(pieces=st.lists(st.sampled_from(PIECES) | st.binary(max_size=4), max_size=12))
def test_no_byte_of_any_input_is_lost(annotate, pieces):
    raw = b"".join(pieces)
    try:
        annotated = annotate(raw, strict=True)
    except SpamnbError as error:
        assert re.search("empty|UTF-16", str(error))
        return
    before, after = OURS.split(annotated)
    assert raw in (before + after, before + after.partition(b"\n")[2])
    assert len(before + after) - len(raw) <= len(b"\r\n")
    assert not after.startswith((b" ", b"\t"))
    assert without_ours(annotate(annotated)) == before + after


@pytest.mark.parametrize("canonicalization", [b"simple", b"relaxed"])
def test_a_dkim_signature_still_verifies(annotate, canonicalization):
    (openssl,) = require("openssl")

    def run(*args, stdin=b""):
        return subprocess.run([openssl, *args], input=stdin, capture_output=True, check=True).stdout

    key = run("genrsa", "1024")
    record = b"v=DKIM1; p=" + b64encode(run("rsa", "-pubout", "-outform", "DER", stdin=key))
    raw = crlf(b"X-Spam-Flag: NO\n" + SPAM + b"Spaces  at the end \t\n\n\n")
    signed = dkim.sign(raw, b"s", b"example.com", key, canonicalize=(canonicalization,) * 2) + raw
    annotated = annotate(signed)

    def verifies(message):
        return dkim.verify(message, dnsfunc=lambda name, timeout=0: record)

    assert b"X-Spam-Flag: YES\r\n" in annotated
    assert verifies(annotated)
    assert not verifies(annotated.replace(b"Subject: ", b"Subject: [SPAM] "))


def test_with_no_verdict_it_warns_and_still_removes_forgeries(db):
    with pytest.warns(RuntimeWarning, match="no verdict: there is no database"):
        assert Filter(db).annotate(b"X-Spamnb: ham\n" + SPAM) == SPAM


def test_strict_raises(trained, annotate):
    (trained / "settings.toml").write_text("cost = 'high'")
    with pytest.raises(SettingsError):
        annotate(SPAM, strict=True)


@pytest.mark.parametrize(
    "raw",
    [
        b"",
        HAM.decode().encode("utf-16"),
        HAM.replace(b"\n", b"\r"),
        b"X-Spam-Status: No\rSubject: Hello\r\rThe text\r",
        b"X-Spam-Status: No\rSubject: Hello\r\rThe text\r\n",
    ],
)
def test_a_file_that_can_take_no_field_is_left_alone(annotate, raw):
    with pytest.warns(RuntimeWarning, match="UTF-16|empty"):
        assert annotate(raw) == raw


def test_text_is_refused(annotate):
    with pytest.raises(TypeError, match="bytes, not str"):
        annotate(HAM.decode())


@pytest.mark.parametrize(
    ("raw", "listed", "start", "reason", "status"),
    [
        (SPAM, "allow", "ham;", "allowed", "No, score=-100.0"),
        (HAM, "block", "spam;", "blocked", "Yes, score=100.0"),
    ],
    ids=["allow", "block"],
)
def test_a_list_sets_the_points(trained, raw, listed, start, reason, status):
    spam_filter = Filter(trained, **{listed: ["example.com", "example.net"]})
    message = email.message_from_bytes(spam_filter.annotate(raw))
    assert message["X-Spamnb"].startswith(start)
    assert message["X-Spamnb"].endswith(f"; reason={reason}")
    assert message["X-Spam-Status"].startswith(status)


def test_too_little_training_gives_no_points(db):
    Filter(db).learn(SPAM, "spam")
    message = email.message_from_bytes(Filter(db).annotate(SPAM))
    assert re.fullmatch(r"unsure; .*; reason=untrained", message["X-Spamnb"])
    assert message["X-Spam-Status"].startswith("No, score=0.0 ")


@pytest.mark.slow
@pytest.mark.parametrize("method", ["weighted", "textbook"])
@pytest.mark.parametrize("cost", [1, 9, 1000])
def test_written_points_agree_with_the_verdict_at_any_score(db, monkeypatch, method, cost):
    spamnb("train", "--method", method, CORPUS / "ham", CORPUS / "spam")
    engine, labels, last = Engine(db, cost=cost), set(), -100
    for odds in sorted([-1e6, 1e-9, 1e6, *(step / 8 for step in range(-80, 800))]):
        verdict = verdict_module.Thresholds(engine.state(), cost).decide((odds, odds, 0.5))
        monkeypatch.setattr("spamnb._engine.engine.verdict_of", lambda *_, given=verdict: given)
        points = float(re.search(r"score=(\S+)", VerdictHeaders(engine, HAM).fields()[-1])[1])
        assert (points > 5) == (points >= 5) == (verdict.label == "spam")
        assert last <= points <= 100
        last = points
        labels.add(verdict.label)
    assert {"ham", "spam"} <= labels
