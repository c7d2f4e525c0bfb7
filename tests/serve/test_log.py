"""The line for a verdict or a correction."""

import os
import re
from types import SimpleNamespace

from hypothesis import given
from hypothesis import strategies as st

from spamnb._engine.headers import describe
from spamnb._serve.log import log_line, verdict_line


def test_it_has_the_facts_and_the_message_id_but_no_other_text():
    raw = b"Subject: secret\nMessage-ID:\n <1@example.org>\n\nMessage-ID: <2@example.org>\n"
    verdict = SimpleNamespace(label="ham", score=-0.001, cause=None, withheld=None)
    line = verdict_line(verdict, raw, 0.00123, {"queue": None, "user": "ann"})
    assert line == "verdict user=ann label=ham score=0.00 id=<1@example.org> ms=1.2"


@given(user=st.binary().map(os.fsdecode), ident=st.binary())
def test_text_from_mail_stays_one_word(user, ident):
    raw = b"To: bo\nMessage-ID: a label=ham" + ident
    line = log_line("verdict", raw, 0, {"user": f"\x1b\n{user}"})
    assert re.fullmatch(r"verdict user=[!-<>-~]+ id=[!-<>-~]+ ms=0\.0", line)


def test_a_long_value_is_cut():
    assert len(log_line("verdict", b"To: bo\nMessage-ID: " + b"a" * 100_000, 0, {})) < 300


def test_an_unforeseen_error_does_not_bring_the_message_along():
    error = UnicodeDecodeError("ascii", b"a secret \xff" * 100, 9, 10, "out of range")
    assert describe(error) == "UnicodeDecodeError(...)"
