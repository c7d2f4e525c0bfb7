"""Measure `spamnb milter`: messages a second, on loopback. Exits 1 on a miss.

Each message has a connection of its own, and goes through the steps that Postfix would send,
each with a macro, and waiting where Postfix would. The label in its X-Spamnb field is compared
with the library's.
"""

import itertools
import re
import selectors
import socket
import struct
import sys
import tempfile
import time
from collections.abc import Generator
from functools import partial

from serve import bulk_seconds, mail_parser, print_table, train

from spamnb import Filter

Case = tuple[list[bytes], bytes]  # what is sent before each reply, and a part of the last reply


def packet(command: bytes, data: bytes = b"") -> bytes:
    return struct.pack("!I", len(data) + 1) + command + data


def case(raw: bytes, spam_filter: Filter) -> Case:
    header, _, body = raw.replace(b"\r\n", b"\n").partition(b"\n\n")
    fields = re.findall(rb"(?ms)^([!-9;-~]+): ?(.*?)(?=\n\S|\Z)", header.replace(b"\0", b""))
    seen = b"".join(b"%s: %s\n" % field for field in fields) + b"\n" + body
    body = body.replace(b"\n", b"\r\n")
    steps = [(b"C", b"a.example\x004\0\x19192.0.2.1\0"), (b"H", b"a.example\0")]
    steps += [(b"M", b"<a@a.example>\0"), (b"R", b"<bo@example.org>\0"), (b"T", b"")]
    steps += [(b"L", b"%s\0%s\0" % field) for field in fields] + [(b"N", b"")]
    steps += [(b"B", body[i : i + 65535]) for i in range(0, len(body), 65535)] + [(b"E", b"")]
    mail = b"".join(packet(b"D", step[0] + b"i\x004F2A1\0") + packet(*step) for step in steps)
    offer = packet(b"O", struct.pack("!III", 6, 0x1FF, 0x1FFFFF))
    return [offer, mail], b"X-Spamnb\0%s;" % spam_filter.classify(seen).label.encode()


def load(port: int, work: list[Case], total: int, at_once: int) -> tuple[float, float, int]:
    """Messages a second, the 99th percentile of their seconds, and how many went wrong."""
    selector, times, right = selectors.DefaultSelector(), [], []

    def session(steps: list[bytes], expected: bytes) -> Generator[None, object, None]:
        began = time.perf_counter()
        with socket.create_connection(("127.0.0.1", port), 30) as connection:
            connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            selector.register(connection, selectors.EVENT_READ, (yield))
            for step in steps:
                connection.sendall(step)
                yield
                reply = connection.recv(65536)
            connection.sendall(packet(b"Q"))
            selector.unregister(connection)
        right.append(expected in reply and reply.endswith(packet(b"c")))
        times.append(time.perf_counter() - began)

    waiting, start = itertools.islice(itertools.cycle(work), total), time.perf_counter()
    while len(times) < total:
        for item in itertools.islice(waiting, at_once - len(selector.get_map())):
            begun = session(*item)
            next(begun)
            begun.send(begun)
        for key, _ in selector.select(30) or sys.exit("the milter stopped answering"):
            next(key.data, None)
    rate = total / (time.perf_counter() - start)
    return rate, sorted(times)[total * 99 // 100], total - sum(right)


def main() -> int:
    parser = mail_parser(__doc__)
    parser.add_argument("--messages", type=int, default=6000, help="for each round")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as db:
        paths = train(db, options.ham, options.spam)
        with Filter(db) as spam_filter:
            work = [case(path.read_bytes(), spam_filter) for path in paths]
        bulk = partial(bulk_seconds, db, [options.ham, options.spam], len(paths))
        return not print_table("milter", db, partial(load, work=work), options.messages, bulk)


if __name__ == "__main__":
    sys.exit(main())
