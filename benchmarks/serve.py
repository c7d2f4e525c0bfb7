"""Measure `spamnb serve`: CHECKs a second, and one message through spamc. Exits 1 on a miss.

It trains a scratch database and starts its own server on loopback. Each CHECK has a connection
of its own, as with spamc, and each reply is compared with the library's verdict.
"""

import argparse
import itertools
import os
import resource
import selectors
import shutil
import socket
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path

from daemon_usage import processor_seconds

from spamnb import Filter

CORPUS = Path(__file__).resolve().parent.parent / "corpus"
SPAMNB = [sys.executable, "-m", "spamnb"]
MOST_TIMES_BULK = 3  # a message's processor time, over that in `classify` on a folder
ROUNDS = 5
SAMPLE = 500  # messages that go through spamc and bogofilter
Case = tuple[bytes, bytes]  # a request, and how its reply begins


def mail_parser(description: str) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description)
    text = "a maildir, or a folder of messages"
    parser.add_argument("ham", nargs="?", type=Path, default=CORPUS / "ham", help=text)
    parser.add_argument("spam", nargs="?", type=Path, default=CORPUS / "spam", help=text)
    return parser


def train(db: str, ham: Path, spam: Path) -> list[Path]:
    """Return the files of the messages."""
    subprocess.run([*SPAMNB, "train", "--db", db, ham, spam], check=True, stdout=subprocess.DEVNULL)
    return sorted(path for folder in (ham, spam) for path in folder.rglob("*") if path.is_file())


@contextmanager
def running(name: str, db: str, *place: str) -> Iterator[tuple[int, str]]:
    """A daemon that logs to a file. Gives its process id, and its socket's path or its port."""
    command = [*SPAMNB, name, "--db", db, *(place or ["--listen", "127.0.0.1:0"])]
    with tempfile.NamedTemporaryFile() as log, subprocess.Popen(command, stderr=log) as daemon:
        try:
            while "listening on" not in (said := Path(log.name).read_text()):
                if daemon.poll() is not None:
                    sys.exit(said)
                time.sleep(0.05)
            yield daemon.pid, said.split()[-1].rpartition(":")[2]
        finally:
            daemon.terminate()


def cases(db: str, paths: list[Path]) -> list[Case]:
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


def bulk_seconds(db: str, sources: list[Path], messages: int) -> float:
    """The processor time that one run of `classify` on the sources spends on a message."""
    before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    command = [*SPAMNB, "classify", "--db", db, *sources]
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
    return (sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before) / messages


def print_table(
    name: str,
    db: str,
    send: Callable[..., tuple[float, float, int]],
    total: int,
    bulk: Callable[[], float],
) -> bool:
    """Load a daemon. Return whether it made no error, and kept to its processor time on 8.

    Each row has several rounds, in turn with `classify`, since a machine's speed may drift.
    """
    print("| workers | connections | messages a second | 99% within | processor time | errors |")
    print("| ---: | ---: | ---: | ---: | ---: | ---: |")
    cores, is_met = len(os.sched_getaffinity(0)), True
    for workers, at_once in (cores, 1), (1, 8), (cores, 8), (cores, 200):
        with running(name, db, "--listen", "127.0.0.1:0", f"--jobs={workers}") as (pid, port):
            send(int(port), total=500, at_once=8)  # so that each worker has loaded the table
            rounds, errors = [], 0
            for _ in range(ROUNDS):
                before = processor_seconds(pid)
                rate, slowest, wrong = send(int(port), total=total, at_once=at_once)
                each, errors = (processor_seconds(pid) - before) / total, errors + wrong
                rounds.append((rate, slowest, each, each / bulk()))
        rate, slowest, each, times = map(statistics.median, zip(*rounds, strict=True))
        used = f"{each * 1e6:.0f} µs, {times:.1f} times `classify`"
        print(
            f"| {workers} | {at_once} | {rate:,.0f} | {slowest * 1e3:.1f} ms | {used} | {errors} |"
        )
        is_met &= not errors and (at_once != 8 or times <= MOST_TIMES_BULK)
    if not is_met:
        print(f"missed: no errors, and {MOST_TIMES_BULK} times `classify`", file=sys.stderr)
    return is_met


def one_by_one(commands: dict[str, list[str]], paths: list[Path]) -> dict[str, float]:
    """The median seconds of a process for one message. The commands take turns."""
    times: dict[str, list[float]] = {name: [] for name in commands}
    for path in paths:
        for name, command in commands.items():
            with path.open("rb") as message:
                start = time.perf_counter()
                done = subprocess.run(command, stdin=message, stdout=subprocess.PIPE)
                times[name].append(time.perf_counter() - start)
            if done.returncode > 2 or done.stdout in (b"", b"0/0\n"):
                sys.exit(f"{name} gave no verdict for {path}")
    return {name: statistics.median(seconds) for name, seconds in times.items()}


def spamc_wins(db: str, ham: Path, spam: Path, paths: list[Path]) -> bool:
    spamc, bogofilter = shutil.which("spamc"), shutil.which("bogofilter")
    if not (spamc and bogofilter):
        print("spamc and bogofilter are not both installed, and are left out", file=sys.stderr)
        return True
    with tempfile.TemporaryDirectory() as scratch:
        theirs = [bogofilter, "-C", "-d", scratch]
        for flag, folder in ("-n", ham), ("-s", spam):
            subprocess.run([*theirs, flag, "-B", folder], check=True)
        ours = [spamc, "-F", os.devnull, "-s", "50000000", "-c"]
        with (
            running("serve", db) as (_, port),
            running("serve", db, "--socket", f"{scratch}/s") as (_, path),
        ):
            commands = {
                "bogofilter": [*theirs, "-T"],
                "spamc, on a Unix socket": [*ours, "-U", path],
                "spamc, on TCP": [*ours, "-d", "127.0.0.1", "-p", port],
            }
            sample = itertools.cycle(paths[:: len(paths) // SAMPLE + 1])
            seconds = one_by_one(commands, list(itertools.islice(sample, SAMPLE)))
    print("\n| one message through | median |\n| --- | ---: |")
    for name, median in seconds.items():
        print(f"| {name} | {median * 1000:.2f} ms |")
    return max(seconds, key=seconds.__getitem__) == "bogofilter"


def main() -> int:
    parser = mail_parser(__doc__)
    parser.add_argument("--checks", type=int, default=6000, help="for each round")
    options = parser.parse_args()

    with tempfile.TemporaryDirectory() as db:
        paths = train(db, options.ham, options.spam)
        work = cases(db, paths)
        bulk = partial(bulk_seconds, db, [options.ham, options.spam], len(paths))
        is_met = print_table("serve", db, partial(load, work=work), options.checks, bulk)
        is_quicker = spamc_wins(db, options.ham, options.spam, paths)

    if not is_quicker:
        print("missed: less time through spamc than through bogofilter", file=sys.stderr)
    return 0 if is_quicker and is_met else 1


if __name__ == "__main__":
    sys.exit(main())
