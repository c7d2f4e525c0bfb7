"""Measure `spamnb serve`: CHECKs a second, and many connections at once. Exits 1 on a miss.

It trains a scratch database and starts its own server on loopback. Each CHECK has a connection
of its own, as with spamc, and each reply is compared with the library's verdict.
"""

import argparse
import itertools
import selectors
import socket
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from spamnb import Filter

CORPUS = Path(__file__).resolve().parent.parent / "corpus"
SPAMNB = [sys.executable, "-m", "spamnb"]
LEAST_RATE = 2000
Case = tuple[bytes, bytes]  # a request, and how its reply begins


def cases(db: str, folders: list[Path]) -> list[Case]:
    paths = sorted(path for folder in folders for path in folder.rglob("*") if path.is_file())
    with Filter(db) as spam_filter:
        return [
            (
                b"CHECK SPAMC/1.5\r\nContent-length: %d\r\n\r\n%s" % (len(raw), raw),
                b"SPAMD/1.1 0 EX_OK\r\nSpam: %r ;" % (spam_filter.classify(raw).label == "spam"),
            )
            for raw in map(Path.read_bytes, paths)
        ]


def load(port: int, work: list[Case], total: int, at_once: int) -> tuple[float, float, int]:
    """CHECKs a second, the 99th percentile of their seconds, and how many went wrong."""
    waiting = itertools.islice(itertools.cycle(work), total)
    selector, times, right = selectors.DefaultSelector(), [], 0
    start = time.perf_counter()
    while True:
        # All connect before any sends, so that the server does hold them at once.
        batch = [
            (time.perf_counter(), socket.create_connection(("127.0.0.1", port), 30), case)
            for case in itertools.islice(waiting, at_once - len(selector.get_map()))
        ]
        for began, connection, (request, expected) in batch:
            connection.sendall(request)
            connection.shutdown(socket.SHUT_WR)
            selector.register(connection, selectors.EVENT_READ, (began, connection, expected))
        if not selector.get_map():
            break
        for key, _ in selector.select(30) or sys.exit("the server stopped answering"):
            began, connection, expected = key.data
            selector.unregister(connection)
            with connection:
                right += connection.recv(4096, socket.MSG_WAITALL).startswith(expected)
            times.append(time.perf_counter() - began)
    rate = total / (time.perf_counter() - start)
    return rate, sorted(times)[len(times) * 99 // 100], total - right


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    text = "a maildir, or a folder of messages"
    parser.add_argument("ham", nargs="?", type=Path, default=CORPUS / "ham", help=text)
    parser.add_argument("spam", nargs="?", type=Path, default=CORPUS / "spam", help=text)
    parser.add_argument("--checks", type=int, default=20_000, help="for each row")
    options = parser.parse_args()

    with tempfile.TemporaryDirectory() as db:
        train = [*SPAMNB, "train", "--db", db, options.ham, options.spam]
        subprocess.run(train, check=True, stdout=subprocess.DEVNULL)
        work = cases(db, [options.ham, options.spam])
        serve = [*SPAMNB, "serve", "--db", db, "--listen", "127.0.0.1:0"]
        with subprocess.Popen(serve, stderr=subprocess.PIPE, text=True) as server:
            try:
                assert server.stderr
                ready = next(line for line in server.stderr if "listening on" in line)
                port = int(ready.rpartition(":")[2])
                rows = {n: load(port, work, options.checks, n) for n in (1, 8, 200)}
            finally:
                server.terminate()

    print("| connections at once | CHECKs a second | 99% within | errors |")
    print("| --- | --- | --- | --- |")
    for at_once, (rate, slowest, errors) in rows.items():
        print(f"| {at_once} | {rate:,.0f} | {slowest * 1000:.1f} ms | {errors} |")
    if any(errors for _, _, errors in rows.values()) or rows[8][0] < LEAST_RATE:
        print(f"missed: no errors, and {LEAST_RATE:,} a second on 8 connections", file=sys.stderr)
        return 1
    return 0


if __name__ == "__main__":
    sys.exit(main())
