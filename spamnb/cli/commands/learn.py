"""Learn messages as ham or as spam.

A message that is known under the other label is moved. One that is known under this label is not
counted twice, but if it is given alone and scores on the wrong side, it gets the weight it lacks.
"""

from __future__ import annotations

import os
import sys
from time import monotonic

from spamnb._engine.mislabel_check import MislabelCheck
from spamnb._errors import SpamnbError
from spamnb._message.headers import field_texts
from spamnb._message.raw import read_clipped
from spamnb._model.verdict import LABELS
from spamnb.cli.args import imap, options
from spamnb.cli.args.sources import Skips, list_paths
from spamnb.cli.commands import _training
from spamnb.cli.output.progress import Progress

TYPE_CHECKING = False
if TYPE_CHECKING:
    from argparse import ArgumentParser, Namespace

    from spamnb._engine.training_run import TrainingRun

QUICK = True
EXAMPLES = """\
spamnb learn spam < missed.eml
spamnb learn ham ~/Maildir/.Archive
spamnb learn spam archive.mbox:3
spamnb learn spam --attached < forwarded.eml
"""


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("label", choices=LABELS, help="good mail is ham")
    options.add_paths(parser)
    text = "learn the messages that are attached to these, as when users forward them"
    parser.add_argument("--attached", action="store_true", help=text)
    text = "log a line for each message to syslog"
    parser.add_argument("--syslog", action="store_true", help=text)
    text = "leave the message on standard input here, for `spamnb serve` to learn"
    parser.add_argument("--spool", metavar="DIR", help=text)
    _training.add_dry_run(parser)
    options.add_method(parser)
    options.add_reading(parser)
    imap.add_options(parser)
    options.add_database(parser)


class _Log:
    def __init__(self, training: TrainingRun) -> None:
        self._training, self._started = training, monotonic()
        self._headers: dict[bytes, bytes] = {}
        training.observers.append(self._note)

    def _note(self, label: int | None, messages: dict[bytes, bytes]) -> None:
        for digest, raw in messages.items():
            found = field_texts(raw, b"message-id", False)
            self._headers[digest] = f"Message-ID: {found[0][:1000]}\n".encode() if found else b""

    def write(self, label: int, user: str | None) -> None:
        """Each message gets its share of the time."""
        from spamnb._serve.log import log_line, to_syslog

        seconds = (monotonic() - self._started) / max(1, self._training.messages(label))
        for digest in self._training.names[label]:
            facts = {
                "user": user,
                "label": LABELS[label],
                "outcome": self._training.outcome(digest),
            }
            to_syslog(log_line("learn", self._headers[digest], seconds, facts))


def _spool(args: Namespace) -> int:
    """Keep the correction for later. It opens no database."""
    from spamnb._serve.spool import Spool

    if args.paths or args.attached or args.dry_run:
        cure = "give no PATH, --attached or --dry-run"
        raise SpamnbError(f"--spool takes one message, on standard input: {cure}", os.EX_USAGE)
    if not (message := read_clipped(sys.stdin.buffer)).strip():
        raise SpamnbError("standard input is empty: give it a message", os.EX_NOINPUT)
    Spool(args.spool).add(message, LABELS.index(args.label), args.user)
    return os.EX_OK


def run(args: Namespace) -> int:
    if args.spool:
        return _spool(args)
    label, listed = LABELS.index(args.label), list_paths(args)
    engine, skips = options.open_engine(args), Skips()
    origin = _training.origin(f"learn {args.label}", args.paths or ["-"])
    training = engine.training(origin, dry_run=args.dry_run)
    check = MislabelCheck(engine, training)
    log = _Log(training) if args.syslog and not args.dry_run else None
    with Progress() as bar:
        feeder = _training.MailFeeder(skips, args.jobs, bar)
        (feeder.feed_attached if args.attached else feeder.feed)(training, listed, label)
        if not training.messages(label):
            skips.refuse_lone_file(args.paths, listed)
        check.judge()
        training.commit(lambda done, total: bar.show("Learning", done, total))
    if log:
        log.write(label, engine.user)
    _training.report(training, check, [label], skips, engine.user)
    return skips.exit_code
