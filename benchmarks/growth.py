"""Time and peak memory on some mail and on ten times as much, as maildirs and as mboxes.

HAM and SPAM are maildirs, or folders of message files. Each copy of a message has its own
Message-ID and its longer words in another cipher, so the vocabulary grows too.
"""

import os
import re
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from string import ascii_lowercase

from speed import SPAMNB, Command, both_sides, folder_parser, write_maildir

LETTERS = ascii_lowercase.encode()


def copies(files: list[Path], times: int) -> Iterator[bytes]:
    for copy in range(times):
        cipher = bytes.maketrans(LETTERS, LETTERS[copy:] + LETTERS[:copy])
        for file in files:
            header, _, body = re.sub(rb"\AFrom .*\n", b"", file.read_bytes()).partition(b"\n\n")
            pieces = re.split(rb"(?<= )([a-z]{4,})(?=[ ,.])", body)
            pieces[1::2] = [word.translate(cipher) for word in pieces[1::2]]
            name = b"Message-ID: <%d.%s@example.org>\n" % (copy, file.name.encode().hex().encode())
            yield name + header + b"\n\n" + b"".join(pieces)


def write_mbox(path: Path, messages: Iterator[bytes]) -> None:
    with path.open("wb") as file:
        for raw in messages:
            file.write(b"From MAILER-DAEMON Thu Jan  1 00:00:00 2026\n")
            file.write(re.sub(rb"(?m)^(>*From )", rb">\1", raw).rstrip(b"\n") + b"\n\n")


def measure(command: Command, rounds: int, remove: Path | None = None) -> tuple[float, float]:
    """The median of the seconds, and the peak of the megabytes."""
    seconds, peak = [], 0
    for _ in range(rounds):
        if remove:
            shutil.rmtree(remove, ignore_errors=True)
        start = time.perf_counter()
        with subprocess.Popen(command, stdout=subprocess.DEVNULL) as child:
            _, status, usage = os.wait4(child.pid, 0)
        if status:
            sys.exit(f"spamnb {command[1]} failed")
        seconds.append(time.perf_counter() - start)
        peak = max(peak, usage.ru_maxrss)
    return statistics.median(seconds), peak * 1024 / 1e6


def main() -> None:
    parser = folder_parser(__doc__)
    sides = both_sides(parser, parser.parse_args())
    print("| source | messages | train, each | peak | classify, each | peak | a hook | database |")
    print("| --- " + "| ---: " * 7 + "|")
    for kind, write in ("maildir", write_maildir), ("mbox", write_mbox):
        for times in 1, 10:
            with tempfile.TemporaryDirectory() as scratch:
                db, sources = Path(scratch, "db"), [Path(scratch, label) for label in sides]
                for source, files in zip(sources, sides.values(), strict=True):
                    write(source, copies(files, times))
                os.sync()
                count, cells = times * sum(map(len, sides.values())), []
                for job, remove in ("train", db), ("classify", None):
                    seconds, peak = measure([SPAMNB, job, "--db", db, *sources], 3, remove)
                    cells += [f"{seconds / count * 1e6:.0f} µs", f"{peak:.0f} MB"]
                hook, _ = measure([SPAMNB, "classify", "--db", db, sides["ham"][0]], 31)
                size = sum(path.stat().st_size for path in db.iterdir())
                cells += [f"{hook * 1000:.0f} ms", f"{size / 1e6:.0f} MB"]
                print(f"| {kind} | {count:,} |", " | ".join(cells), "|", flush=True)


if __name__ == "__main__":
    main()
