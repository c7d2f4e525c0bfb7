"""Time spamnb beside bogofilter, a scikit-learn pipeline and a plain read of the files.

HAM and SPAM are maildirs, or folders of message files. Each figure is the median wall time of whole
processes with a warm page cache. Each filter classifies all the mail after training on half of it.
"""

import argparse
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterable
from pathlib import Path

SPAMNB = Path(sys.executable).with_name("spamnb")
PIPELINE = Path(__file__).with_name("sklearn_filter.py")
Command = list[str | Path]
Job = Callable[[], None]


def run(command: Command) -> None:
    code = subprocess.run(command, stdout=subprocess.DEVNULL).returncode
    if code not in ((0, 1, 2) if command[0] == "bogofilter" else (0,)):
        sys.exit(f"{command[0]} exited with {code}")


def training(name: str, db: Path, ham: Path, spam: Path) -> list[Command]:
    if name == "bogofilter":
        return [
            [name, "-C", "-d", db, flag, "-B", mail] for flag, mail in [("-n", ham), ("-s", spam)]
        ]
    if name == "scikit-learn":
        return [[sys.executable, PIPELINE, "train", db / "model", ham, spam]]
    return [[SPAMNB, "train", "--db", db, ham, spam]]


def classifying(name: str, db: Path, ham: Path, spam: Path) -> Command:
    if name == "bogofilter":
        return [name, "-C", "-d", db, "-T", "-B", ham, spam]
    if name == "scikit-learn":
        return [sys.executable, PIPELINE, "classify", db / "model", ham, spam]
    return [SPAMNB, "classify", "--db", db, "--json", ham, spam]


def train(name: str, db: Path, sources: list[Path]) -> None:
    shutil.rmtree(db, ignore_errors=True)
    db.mkdir()
    for command in training(name, db, *sources):
        run(command)


def medians(jobs: dict[str, Job], rounds: int) -> dict[str, float]:
    """The jobs take turns, so that a busy moment does not fall on one alone."""
    times: dict[str, list[float]] = {name: [] for name in jobs}
    for _ in range(rounds):
        for name, job in jobs.items():
            start = time.perf_counter()
            job()
            times[name].append(time.perf_counter() - start)
    return {name: statistics.median(seconds) for name, seconds in times.items()}


def write_maildir(path: Path, messages: Iterable[bytes]) -> Path:
    for folder in "cur", "new", "tmp":
        (path / folder).mkdir(parents=True)
    for number, raw in enumerate(messages):
        (path / "cur" / str(number)).write_bytes(raw)
    return path


def message_files(source: Path) -> list[Path]:
    folders = [source / "cur", source / "new"] if (source / "cur").is_dir() else [source]
    return sorted(path for folder in folders for path in folder.glob("[!.]*") if path.is_file())


def folder_parser(description: str) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("ham", metavar="HAM", type=Path)
    parser.add_argument("spam", metavar="SPAM", type=Path)
    return parser


def both_sides(parser: argparse.ArgumentParser, args: argparse.Namespace) -> dict[str, list[Path]]:
    sides = {"ham": message_files(args.ham), "spam": message_files(args.spam)}
    if not all(sides.values()):
        parser.error("HAM and SPAM must each be a folder with messages in it")
    return sides


def compare(filters: list[str], mail: list[Path], half: list[Path], rounds: int) -> None:
    dbs = {name: mail[0].with_name(name) for name in filters}
    read: Command = ["find", *mail, "-type", "f", "-exec", "cat", "{}", "+"]

    def row(task: str, job: Callable[[str], None]) -> None:
        jobs: dict[str, Job] = {name: lambda name=name: job(name) for name in filters}
        ours, *others = medians({**jobs, "read": lambda: run(read)}, rounds).values()
        cells = [f"{seconds:.2f} s ({seconds / ours:.1f}×)" for seconds in others]
        cores = len(os.sched_getaffinity(0))
        print(f"| {task} | {cores} | {ours:.2f} s |", " | ".join(cells), "|", flush=True)

    row("train", lambda name: train(name, dbs[name], mail))
    for name in filters:
        train(name, dbs[name], half)
    row("classify", lambda name: run(classifying(name, dbs[name], *mail)))


def main() -> None:
    parser = folder_parser(__doc__)
    parser.add_argument("--rounds", type=int, default=3)
    args = parser.parse_args()
    sides = both_sides(parser, args)
    filters = ["spamnb", "bogofilter", "scikit-learn"]
    if not shutil.which("bogofilter"):
        print("bogofilter is not installed, and is left out", file=sys.stderr)
        filters.remove("bogofilter")
    print("| task | cores |", " | ".join(filters), "| plain read |")
    print("| --- " + "| ---: " * (len(filters) + 2) + "|")
    with tempfile.TemporaryDirectory() as scratch:
        mail, half = [], []
        for label, files in sides.items():
            mail.append(write_maildir(Path(scratch, label), map(Path.read_bytes, files)))
            half.append(
                write_maildir(Path(scratch, "half", label), map(Path.read_bytes, files[::2]))
            )
        cores = os.sched_getaffinity(0)
        for allowed in cores, {min(cores)}:
            os.sched_setaffinity(0, allowed)
            compare(filters, mail, half, args.rounds)


if __name__ == "__main__":
    main()
