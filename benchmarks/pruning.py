"""Measure what pruning costs in accuracy.

    python benchmarks/pruning.py OLDER_HAM OLDER_SPAM NEWER_HAM NEWER_SPAM

Trains a scratch database on the older mail, prunes copies of it, and judges the newer mail.
"""

import json
import shutil
import subprocess
import sys
import tempfile
from bisect import bisect_left, bisect_right
from pathlib import Path


def spamnb(*args: str | Path) -> bytes:
    return subprocess.check_output([sys.executable, "-m", "spamnb", *args])


def size_of(db: Path) -> int:
    return sum(path.stat().st_size for path in db.iterdir())


def report(name: str, db: Path, sources: list[str]) -> None:
    ham, spam = (
        [json.loads(line) for line in spamnb("classify", "--json", "--db", db, path).splitlines()]
        for path in sources
    )
    scores = sorted(verdict["score"] for verdict in spam)
    below = sum(bisect_left(scores, v["score"]) + bisect_right(scores, v["score"]) for v in ham) / 2
    lost = sum(verdict["label"] == "spam" for verdict in ham)
    missed = sum(verdict["label"] != "spam" for verdict in spam)
    print(
        f"| {name} | {size_of(db) / 1e6:.1f} MB | {below / len(ham) / len(spam):.3%} "
        f"| {lost} of {len(ham):,} | {missed} of {len(spam):,} |"
    )


def main(sources: list[str]) -> None:
    if len(sources) != 4:
        sys.exit(__doc__)
    print("| pruned to | size | misranked pairs | ham marked spam | spam not marked |")
    print("| --- " * 5 + "|")
    with tempfile.TemporaryDirectory() as scratch:
        whole = Path(scratch, "whole")
        spamnb("train", "--db", whole, *sources[:2])
        report("whole", whole, sources[2:])
        for share in (2, 4, 8):
            db = Path(shutil.copytree(whole, Path(scratch, str(share))))
            spamnb("prune", "--db", db, "--size", f"{size_of(whole) // share // 1000}kB")
            report(f"1/{share}", db, sources[2:])


if __name__ == "__main__":
    main(sys.argv[1:])
