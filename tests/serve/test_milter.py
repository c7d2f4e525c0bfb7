"""`spamnb milter`, as a mail server sees it. tests/recipes has it under Postfix."""

import os
import re
import struct
import subprocess
import time
from contextlib import suppress

import pytest
from daemons import MailServer, finish, packet
from programs import require
from support import HAM, SPAM, spamnb

from spamnb import Filter
from spamnb._serve.packets import MAX_FORGED

pytestmark = pytest.mark.slow
FORGED = b"X-Spam-Flag: NO\nx-spam-FLAG: NO\nX-Spam-Score: -9\n\tor less\nX-Spamnb: ham\n"


def header(raw):
    return raw[: raw.index(b"\n\n") + 1]


def judged(raw):
    return header(spamnb("filter", "--like-spamd", stdin=raw).stdout)


@pytest.mark.parametrize("flags", [0, 0x1FFFFF])
def test_each_message_of_a_connection_gets_the_fields_of_filter(trained, milter, flags):
    with MailServer(milter().connect(), flags=flags) as postfix:
        postfix.step(b"C", b"a.example\0U")  # an address would be evidence that `filter` lacks
        postfix.step(b"H", b"a.example\0")
        assert postfix.send(FORGED + SPAM) == judged(SPAM)
        postfix.begin(FORGED + SPAM)
        postfix.connection.sendall(packet(b"A"))
        assert postfix.send(HAM) == judged(HAM)
        long = HAM + b"and so on\n" * 50_000 + SPAM
        assert postfix.send(long) == judged(long)


def test_an_old_mail_server_gets_the_fields_at_the_end(trained, milter):
    with MailServer(milter().connect(), version=2, flags=0x7F) as sendmail:
        assert sendmail.version == 2
        assert sendmail.send(SPAM).startswith(header(SPAM) + b"X-Spamnb: spam; ")


def test_only_spam_of_the_given_probability_is_refused(trained, milter):
    probability = Filter(trained).classify(SPAM).probability

    def refused(*flags):
        with MailServer(milter("--reject", *flags).connect()) as postfix:
            return [postfix.send(raw) == b"550" for raw in (HAM, SPAM)]

    assert refused("0") == refused(str(probability - 1e-9)) == [False, True]
    assert refused(str((probability + 1) / 2)) == [False, False]
    assert refused("0.5", "--allow", "example.com", "--block", "example.net") == [True, False]


@pytest.mark.parametrize("flags", [[], ["--listen", "127.0.0.1:0", "--reject", "99"]])
def test_a_wrong_command_line_is_a_usage_error(flags):
    assert re.search(b"--listen|probability", spamnb("milter", *flags, code=64).stderr)


@pytest.mark.parametrize("defer", [False, True])
@pytest.mark.parametrize("fault", ["settings.toml", "no database", "--max-size"])
def test_a_failure_accepts_the_message_unmarked_or_defers_it(trained, milter, fault, defer):
    flags = ["--max-size", "100"] if fault == "--max-size" else []
    running = milter("--reject", "0.5", *flags, *["--defer"] * defer)
    if fault == "settings.toml":
        (trained / fault).write_text("cost = ")
    elif fault == "no database":
        trained.rename(trained.with_name("gone"))
    with MailServer(running.connect()) as postfix:
        for _ in range(2):
            raw = header(SPAM) + FORGED + SPAM[len(header(SPAM)) :]
            assert postfix.send(raw) == (b"451" if defer else header(SPAM))
    log = running.stop()
    assert log.count(fault) == 1
    assert log.count("unjudged queue=4F2A1 user=bo@example.org action=") == 2


def test_more_forged_fields_than_can_be_removed_defer_the_message(trained, milter):
    with MailServer(milter().connect()) as postfix:
        assert postfix.send(b"X-Spam-A: b\n" * (MAX_FORGED + 1) + HAM) == b"451"
        assert postfix.send(HAM) == judged(HAM)


def test_no_header_prevents_a_verdict_or_hides_the_sender(trained, milter):
    with MailServer(milter("--defer", "--block", "example.net").connect()) as postfix:
        assert postfix.send(b"\n\n").startswith(b"X-Spamnb: ")
        assert b"reason=blocked" in postfix.send(b"X-A: a\0b\n" + HAM)
        assert b"reason=blocked" in postfix.send(b"X-A: a\r\r" + b"b" * 1000 + b"\n" + HAM)


def test_bad_packets_end_only_their_connection(trained, milter):
    running, offer = milter(), packet(b"O", struct.pack("!III", 6, 0x1FF, 0))
    for data, replies in [
        (b"", 0),
        (b"GET / HTTP/1.1\r\n\r\n", 0),
        (packet(b"E"), 0),
        (packet(b"O", b"short"), 0),
        (packet(b"O", struct.pack("!III", 6, 0, 0)), 0),
        (offer + bytes(5), 1),
        (offer + packet(b"\x1b"), 1),
        (offer + packet(b"M", b"<>\0")[:-1], 1),
    ]:
        assert len(finish(running.connect(), data)) == replies * len(offer)
    with MailServer(running.connect()) as postfix:
        assert postfix.send(SPAM) == judged(SPAM)
    assert "is the client a mail server?" in running.stop()


def test_the_timeout_spares_a_mail_server_that_waits_for_its_own_client(trained, milter):
    running = milter("--timeout", "1")
    with MailServer(running.connect()) as waiting, MailServer(running.connect()) as stuck:
        waiting.step(b"M", b"<>\0")
        stuck.begin(SPAM)
        with running.connect() as silent:
            assert silent.recv(1) == stuck.connection.recv(1) == b""
        time.sleep(0.1)
        assert waiting.send(SPAM) == judged(SPAM)


def test_a_signal_lets_a_message_finish_and_closes_idle_connections(trained, milter, path):
    running = milter("--socket", path)
    with MailServer(running.connect()) as idle, MailServer(running.connect()) as busy:
        busy.begin(SPAM)
        running.process.terminate()
        with suppress(ConnectionError):
            assert idle.connection.recv(1) == b""
        assert busy.end() == judged(SPAM)
        assert running.process.wait(60) == 0
    assert not os.path.exists(path)


SCRIPT = """
conn = mt.connect("unix:" .. socket)
assert(mt.conninfo(conn, "a.example", "192.0.2.1") == nil)
assert(mt.helo(conn, "a.example") == nil)
for _, sender in ipairs({"ann@example.org", "bad@blocked.example"}) do
    assert(mt.mailfrom(conn, sender) == nil)
    assert(mt.rcptto(conn, "<bo@example.org>") == nil)
    assert(mt.header(conn, "From", sender) == nil)
    assert(mt.header(conn, "X-Spam-Score", "-9") == nil)
    assert(mt.eoh(conn) == nil)
    assert(mt.bodystring(conn, "Dinner on Friday?\\r\\n") == nil)
    assert(mt.eom(conn) == nil)
    if mt.getreply(conn) == SMFIR_CONTINUE then
        assert(mt.eom_check(conn, MT_HDRDELETE, "x-spam-score"))
        mt.echo(mt.getheader(conn, "X-Spamnb", 0))
    elseif mt.getreply(conn) == SMFIR_REPLYCODE then
        mt.echo("refused")
    end
end
mt.disconnect(conn)
"""


def test_miltertest(trained, milter, path, tmp_path):
    (miltertest,) = require("miltertest")
    milter("--socket", path, "--reject", "1", "--block", "blocked.example")
    (tmp_path / "test.lua").write_text(SCRIPT)
    command = [miltertest, "-D", f"socket={path}", "-s", tmp_path / "test.lua"]
    said = subprocess.run(command, stdout=subprocess.PIPE, check=True, timeout=60).stdout
    assert re.fullmatch(rb"\w+; probability=.*\nrefused\n", said)
