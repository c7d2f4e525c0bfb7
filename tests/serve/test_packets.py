import struct

import pytest
from hypothesis import given
from hypothesis import strategies as st

from spamnb._serve.packets import MAX_PACKET_BYTES, BadPacket, Session, field_packets, packet

CONTINUE = packet(b"c")
HOP = b"X-Spamnb-Client: from unknown ([unknown]) by unknown\r\n"


def negotiated(flags=0x1FFFFF):
    session = Session()
    session.add(packet(b"O", struct.pack("!III", 6, 0x1FF, flags)))
    assert session.read()[2].startswith(b"\0\0\0\rO\0\0\0\6")
    return session


def send(session, *packets):
    session.add(b"".join(packet(each[:1], each[1:]) for each in packets))
    return session.read()


@pytest.mark.parametrize(
    ("data", "line"),
    [
        (b"To\0a\0", b"To: a\r\n"),
        (b"Cc\0b\0c", b"Cc: bc\r\n"),
        (b"bare", b"bare: \r\n"),
        (b"", b": \r\n"),
        (b"To\0a\n b\r\n\tc\0", b"To: a\r\n b\r\n\tc\r\n"),
        (b"To\0a\r\rb\r\0", b"To: a  b\r\n"),
        (b"To\0a\r\r\n b\0", b"To: a \r\n b\r\n"),
    ],
)
def test_a_field_becomes_lines_that_end_as_the_bodys_do(data, line):
    assert send(negotiated(), b"L" + data, b"DLi\0q\0", b"D") == ("D", HOP + line, b"")


def test_reading_stops_where_a_message_begins_or_ends():
    session = negotiated(flags=0)
    first = send(session, b"DMi\0Q1\0", b"M", b"R<a@b>\0", b"R<c>", b"Bx", b"Ey", b"M", b"Q", b"N")
    assert first == ("M", b"", CONTINUE)
    assert session.read() == ("E", b"\r\nxy", CONTINUE * 3)
    assert (session.queue_id, session.recipients) == ("Q1", ["a@b", "c"])
    assert session.read() == ("M", b"", CONTINUE)
    assert (session.queue_id, session.recipients) == (None, [])
    assert session.read() == ("Q", b"", b"")


def test_the_client_is_named_as_in_a_received_field_until_the_next_one():
    session = negotiated()
    macros = b"DM{auth_authen}\0ann\0{j}\0mx\0J\0other\0"
    _, content, _ = send(session, b"Cx\x004\0\x19192.0.2.1\0", b"Ha (b)\xff\0", macros, b"LTo\0a")
    assert content.splitlines()[:2] == [
        b"X-Spamnb-Login: ann",
        b"X-Spamnb-Client: from a??b?? ([192.0.2.1]) by mx",
    ]
    send(session, b"K")
    assert send(session, b"LTo\0a")[1] == HOP + b"To: a\r\n"


@pytest.mark.parametrize("login", [b"a b", b"a\r\nb", b"a\x7f", b"a" * 321])
def test_a_login_that_is_not_one_word_is_none(login):
    session = negotiated()
    send(session, b"DM{auth_authen}\0ann\0", b"DM{auth_authen}\0" + login + b"\0")
    assert session.client.login == b""


@given(st.lists(st.binary(max_size=9), min_size=1, max_size=5), st.integers(0, 70))
def test_only_whole_packets_are_taken(pieces, cut):
    session, sent = negotiated(), b"".join(packet(b"B", piece) for piece in pieces)
    content = b""
    for part in sent[:cut], sent[cut:]:
        session.add(part)
        content += found[1] if (found := session.read()) else b""
    assert content == b"\r\n" + b"".join(pieces)
    assert not session.has_unread


@pytest.mark.parametrize(
    "bad",
    [*(size.to_bytes(4) + b"B" for size in (0, MAX_PACKET_BYTES + 1, 2**32 - 1)), b"\0\0\0\1?"],
)
def test_a_bad_packet_is_seen_before_its_data_and_after_the_good_ones(bad):
    session = negotiated(flags=0)
    session.add(packet(b"N") + bad)
    assert session.read() == ("N", b"", CONTINUE)
    with pytest.raises(BadPacket):
        session.read()


def test_fields_are_inserted_at_the_top_or_else_appended():
    fields, top = [b"A: x: y", b"B: "], bytes(4)
    assert field_packets(fields, 6) == packet(b"i", top + b"B\0\0") + packet(
        b"i", top + b"A\0x: y\0"
    )
    assert field_packets(fields, 2) == packet(b"h", b"A\0x: y\0") + packet(b"h", b"B\0\0")
