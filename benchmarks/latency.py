"""Time the small jobs: a hook's call, one `learn`, a repeated `train`, and the dense kernel.

HAM and SPAM are maildirs, or folders of message files.
"""

import shutil
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

import numpy as np
from speed import SPAMNB, Job, folder_parser, medians, message_files, run

from spamnb import trainNB0

LESSONS = 1500  # enough to take in a re-weigh, which comes after a quarter of the kept rows


def row(job: str, seconds: float, yardstick: str, its_seconds: float) -> None:
    times = f"{seconds * 1000:,.0f} ms | {yardstick} | {its_seconds * 1000:,.0f} ms"
    print(f"| {job} | {times} | {seconds / its_seconds:.1f} |", flush=True)


def compare(job: str, ours: Job, yardstick: str, theirs: Job, rounds: int) -> None:
    seconds = medians({job: ours, yardstick: theirs}, rounds)
    row(job, seconds[job], yardstick, seconds[yardstick])


def bare_start() -> None:
    run([sys.executable, "-P", "-c", "pass"])


def hooks(db: Path, message: Path) -> None:
    command = partial(run, [SPAMNB, "classify", "--db", db, message])
    code = "import spamnb, sys; spamnb.Filter(sys.argv[1]).classify(open(sys.argv[2], 'rb').read())"
    library = partial(run, [sys.executable, "-P", "-c", code, db, message])
    compare("import, open and classify", library, "a bare start", bare_start, 31)
    compare("`classify` one message", command, "a bare start", bare_start, 31)
    run([SPAMNB, "allow", "add", "--db", db, "ann@example.org"])
    compare("the same, with an allow list", command, "a bare start", bare_start, 31)


def learning(db: Path, lessons: list[tuple[str, Path]]) -> None:
    """The mean, since a median would leave out the re-weighs."""
    ours = bare = 0.0
    for label, path in lessons:
        start = time.perf_counter()
        run([SPAMNB, "learn", "--db", db, label, path])
        middle = time.perf_counter()
        bare_start()
        ours, bare = ours + middle - start, bare + time.perf_counter() - middle
    row("`learn` one new message", ours / len(lessons), "a bare start", bare / len(lessons))


def kernel(dtype: str) -> None:
    chance = np.random.default_rng(0)
    matrix = chance.integers(3, size=(5000, 20_000), dtype=np.uint8).astype(dtype)
    labels = chance.integers(2, size=5000)
    classes = np.stack([labels == 0, labels == 1])
    jobs: dict[str, Job] = {
        "ours": lambda: trainNB0(matrix, labels),
        "rows picked": lambda: [matrix[side].sum(axis=0) for side in classes],
        "masked sum": lambda: [matrix.sum(axis=0, where=side[:, None]) for side in classes],
        "product": lambda: classes.astype(dtype) @ matrix,
    }
    seconds = medians(jobs, 5)
    ours, best = seconds.pop("ours"), min(seconds, key=seconds.__getitem__)
    row(f"`trainNB0`, 5,000 × 20,000 {dtype}", ours, f"NumPy's best: {best}", seconds[best])


def main() -> None:
    parser = folder_parser(__doc__)
    args = parser.parse_args()
    mail = [(side, path) for side in ("ham", "spam") for path in message_files(vars(args)[side])]
    if len(mail) < 4:
        parser.error("HAM and SPAM must be folders with messages in them")
    print("| job | time | yardstick | its time | ratio |\n| --- | ---: | --- | ---: | ---: |")
    with tempfile.TemporaryDirectory() as scratch:
        db = Path(scratch, "db")
        train = partial(run, [SPAMNB, "train", "--db", db, args.ham, args.spam])
        classify = partial(run, [SPAMNB, "classify", "--db", db, args.ham, args.spam])
        train()
        compare("`train` again, unchanged", train, "`classify`", classify, 7)
        hooks(db, sorted((path.stat().st_size, path) for _, path in mail)[len(mail) // 2][1])
        shutil.rmtree(db)
        train()
        order = np.random.default_rng(0).permutation(len(mail))
        lessons = [mail[i] for i in order[: min(LESSONS, len(mail) // 2)]]
        run([SPAMNB, "forget", "--db", db, *(path for _, path in lessons)])
        learning(db, lessons)
    for dtype in "int64", "float64":
        kernel(dtype)


if __name__ == "__main__":
    main()
