"""Messages inside messages: SpamAssassin's reports, and mail that is forwarded as attachments."""

import base64
import quopri

import pytest
from hypothesis import given
from hypothesis import strategies as st
from mailboxes import forward, maildir, mboxrd, multipart, note, report, verdicts
from support import CORPUS, corpus, spamnb

from spamnb._message.digest import digests
from spamnb._message.enclosures import attached
from spamnb._message.reports import unwrap

NOTE = note(1)
NESTED = multipart(b"From: cy@example.net\n", b"\nOne.", b"\nTwo.", boundary=b"inner")


@pytest.mark.parametrize("kind", [b"message/rfc822", b"text/plain"])  # report_safe 1 and 2
@pytest.mark.parametrize("end", [b"\n", b"\r\n"])
def test_the_original_comes_out_of_a_report(kind, end):
    messages = [raw.replace(b"\r\n", b"\n") for raw in corpus("spam")] + [NESTED, forward(NOTE)]
    reports = [report(raw, kind=kind).replace(b"\n", end) for raw in messages]
    assert digests(map(unwrap, reports)) == digests(messages)


def test_a_report_on_a_report():
    assert unwrap(report(report(NOTE), boundary=b"again")).strip() == NOTE.strip()


@pytest.mark.parametrize(
    "hop, is_local",
    [
        (b"by mx.example.org (Postfix, from userid 5001) id 4A", True),
        (b"from mx.example.org ([203.0.113.9]) by store with LMTP id x", True),
        (b"from localhost (localhost [127.0.0.1]) by mx (8.15.2) with ESMTP", True),
        (b"from scan (scan [IPv6:::1]) by mx with ESMTP", True),
        (b"from scan ([10.1.2.3]) by mx with esmtps", True),
        (b"from imap.example.net [203.0.113.9] by home with IMAP (fetchmail)", True),
        (b"from bulk (bulk [203.0.113.9]) by mx with ESMTPS", False),
        (b"from [127.0.0.1] (unknown [203.0.113.9]) by mx with ESMTP", False),
        (b"from bulk ([IPv6:2001:db8::9]) by mx with UTF8SMTP", False),
        (b'from b ([203.0.113.9]) (Client CN "with LMTP") by mx with ESMTPS', False),
        (b"from bulk (203.0.113.9) by mx (10.0.0.1) with Microsoft SMTP Server", False),
        (b"from bulk.example.net by mx.example.org", False),
    ],
)
def test_only_a_report_made_at_this_site_is_opened(hop, is_local):
    raw = report(NOTE, b"Received: %s; Mon, 5 Jan 2026 10:00:00 +0000\n" % hop)
    assert unwrap(raw).strip() == (NOTE if is_local else raw).strip()


@pytest.mark.parametrize(
    "raw",
    [
        NOTE,
        forward(NOTE),
        forward(report(NOTE)),
        report(NOTE).replace(b"From: ann", b"From: eve", 1),
        report(NOTE).replace(b"text/plain", b"text/html"),
        report(NOTE).replace(b"--=_report--", b"--=_report\n\nBuy now.\n--=_report--"),
    ],
)
def test_what_is_no_report_stays_whole(raw):
    assert unwrap(raw) is raw


def test_attached_messages_in_each_form():
    parts = [
        b"Content-Type: message/rfc822\n\n" + NESTED,
        b"Content-Type: message/rfc822\n\n" + forward(note(2)).replace(b"=_cut", b"deep"),
        b"Content-Type: message/global\nContent-Transfer-Encoding: quoted-printable\n\n"
        + quopri.encodestring(note(3, "café\n".encode())),
        b'Content-Type: application/octet-stream; name="a.EML"\n'
        b"Content-Transfer-Encoding: base64\n\n" + base64.encodebytes(note(4)),
        b"Content-Disposition: attachment; filename=empty.eml\n\nNo mail.",
        b"Content-Disposition: attachment; filename=notes.txt\n\n" + note(5),
    ]
    expected = NESTED, forward(note(2)).replace(b"=_cut", b"deep"), note(3, "café\n".encode())
    found = attached(multipart(b"From: bob@example.org\n", *parts))
    assert digests(found) == digests([*expected, note(4)])


def test_a_digest_and_a_message_that_is_only_its_attachment():
    raw = multipart(b"From: bob@example.org\n", b"\n" + note(1), b"\n" + note(2), kind=b"digest")
    assert digests(attached(raw)) == digests([note(1), note(2)])
    assert attached(b"Content-Type: message/rfc822\n\n" + NOTE) == [NOTE]


@given(st.lists(st.sampled_from(report(forward(NOTE)).splitlines(True)), max_size=40))
def test_any_lines_give_only_pieces_of_themselves(lines):
    raw = b"".join(lines)
    assert all(piece in raw for piece in [unwrap(raw), *attached(raw)])


@pytest.mark.slow
def test_the_commands_that_train_take_the_original_and_a_verdict_does_not(trained, tmp_path):
    folder = maildir(tmp_path / "junk", [report(NOTE)])
    assert b"1 new" in spamnb("learn", "spam", folder).stdout
    assert b"1 known" in spamnb("learn", "spam", stdin=NOTE).stdout
    assert verdicts(stdin=report(NOTE)) != verdicts(stdin=NOTE)
    done = spamnb("evaluate", "--ham", "-", "--ham", folder, "--spam", CORPUS / "spam", stdin=NOTE)
    assert b"1 duplicate" in done.stderr
    assert spamnb("forget", folder).stdout == b"1 forgotten, 0 not known\n"


@pytest.mark.slow
def test_a_report_from_outside_is_learned_whole_and_said_to_be():
    raw = report(NOTE, b"Received: from bulk ([203.0.113.9]) by mx with ESMTP\n")
    assert b"--attached" in spamnb("learn", "spam", stdin=raw).stderr
    assert spamnb("forget", stdin=NOTE).stdout == b"0 forgotten, 1 not known\n"
    assert spamnb("forget", stdin=raw).stdout == b"1 forgotten, 0 not known\n"


@pytest.mark.slow
def test_learning_what_is_attached():
    mail = mboxrd([forward(note(1), note(2)), note(3), forward(report(note(4)))])
    lines = spamnb("learn", "spam", "--attached", stdin=mail).stdout.splitlines()
    assert lines == [b"spam: 3 new, 0 known, 0 moved", b"skipped: 1 without an attached message"]
    done = spamnb("forget", stdin=mboxrd(map(note, [1, 2, 4])))
    assert done.stdout == b"3 forgotten, 0 not known\n"
    assert b"attached" in spamnb("learn", "spam", "--attached", stdin=NOTE, code=66).stderr


@pytest.mark.parametrize("start", [b"", b"\xef\xbb\xbf", b"\n"])
@pytest.mark.parametrize("kind", [b"text/plain; x-spam-type=original", b"text/plain; name=a.eml"])
def test_a_broken_header_without_an_end_does_not_enclose_itself(start, kind):
    header = b"a\x02: b\nContent-Type: %s\nFrom: ann@example.org\nSubject: a\n" % kind
    assert attached(start + header) == []
