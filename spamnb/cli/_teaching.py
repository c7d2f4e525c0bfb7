"""What `train` and `learn` share."""

from spamnb._listing import Found
from spamnb._training import Training
from spamnb._verdict import LABELS
from spamnb.cli._output import say, warn
from spamnb.cli._progress import Progress
from spamnb.cli._sources import Skips


def read(training: Training, listed: list[Found], label: int, skips: Skips, bar: Progress) -> None:
    step = f"Reading {LABELS[label]}"
    for done, found in enumerate(training.read(listed, label), 1):
        skips.note(found)
        bar.show(step, done, len(listed))


def report(training: Training, labels: list[int], skips: Skips) -> None:
    for ham, spam in training.conflicts:
        warn(f"left out, being both ham and spam: {ham} and {spam}")
    if training.conflicts:
        skips.reasons["both ham and spam"] = len(training.conflicts)
    for label in labels:
        outcomes = training.outcomes[label]
        kinds = ["new", "known", "moved", *(["refreshed"] if outcomes["refreshed"] else [])]
        say(f"{LABELS[label]}: " + ", ".join(f"{outcomes[kind]:,} {kind}" for kind in kinds))
    if skips:
        say(str(skips))
