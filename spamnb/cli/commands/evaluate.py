"""Measure accuracy on your own mail.

It replays the mail in order of arrival, judging each message and then learning it; or, with
--folds, it cross-validates. It works on a scratch database, and neither reads nor changes
your training, or the site's.
"""

from __future__ import annotations

import os
from argparse import ArgumentParser, Namespace
from importlib.util import find_spec
from itertools import groupby
from tempfile import TemporaryFile

from spamnb._errors import SpamnbError
from spamnb._evaluation.index import read_index
from spamnb._evaluation.measurement import MissingClass, measure
from spamnb._evaluation.samples import LabelledMail, originals
from spamnb._evaluation.trials import Trials
from spamnb._mailbox.ref import MessageRef
from spamnb._model.registry import NAMES
from spamnb._model.weighted import DEFAULT
from spamnb.cli.args import imap, options
from spamnb.cli.args.sources import Skips, Sources, add_labelled, labelled_paths
from spamnb.cli.commands._training import MailFeeder
from spamnb.cli.output import evaluation
from spamnb.cli.output.progress import Progress
from spamnb.cli.output.text import say, warn

EXAMPLES = """\
spamnb evaluate ~/Maildir/.Archive ~/Maildir/.Junk
spamnb evaluate --folds 10 --report accuracy.html archive.mbox junk.mbox
spamnb evaluate --json --method textbook --index trec/full/index
"""

Source = tuple[int, list[MessageRef]]  # a label, and files that have it


def add_arguments(parser: ArgumentParser) -> None:
    add_labelled(parser)
    text = "instead of sources: `ham PATH` and `spam PATH` lines, in order of arrival"
    parser.add_argument("--index", metavar="FILE", help=text)
    text = "cross-validate in this many folds, instead of replaying"
    parser.add_argument("--folds", type=options.positive, metavar="N", help=text)
    parser.add_argument("--method", choices=NAMES, default=DEFAULT.name, help="default: weighted")
    text = "how many missed spams a lost good message is worth (default: as in the settings)"
    parser.add_argument("--cost", type=float, metavar="N", help=text)
    text = "how many likely misfiled messages to list (default: 10)"
    parser.add_argument("--top", type=options.positive, default=10, metavar="N", help=text)
    parser.add_argument("--json", action="store_true", help="one JSON object")
    parser.add_argument("--report", metavar="FILE.html", help="also write a page with charts")
    options.add_reading(parser)
    imap.add_options(parser)
    parser.add_argument("--db", metavar="DIR", help="the database whose settings give the cost")
    parser.add_argument("--user", metavar="NAME", help="the user whose settings give the cost")


def _check_report(path: str) -> None:
    """Before the long work. The suffix keeps a slip of the arguments from overwriting mail."""
    if not path.lower().endswith((".html", ".htm")):
        raise SpamnbError(f"--report {path}: the name must end in .html", os.EX_USAGE)
    target = path if os.path.exists(path) else os.path.join(os.path.dirname(path), ".")
    if os.path.isdir(path) or not os.access(target, os.W_OK):
        raise SpamnbError(f"cannot write {path}: choose another place", os.EX_CANTCREAT)
    if find_spec("matplotlib") is None:
        cure = "run `pip install matplotlib`"
        raise SpamnbError(f"--report needs matplotlib: {cure}", os.EX_UNAVAILABLE)


def _sources(args: Namespace) -> list[Source]:
    paths = labelled_paths(args)
    if args.index and not any(paths):
        runs = groupby(read_index(args.index), key=lambda entry: entry[0])
        return [(label, [key for _, key in entries]) for label, entries in runs]
    if args.index or len(args.pair) not in (0, 2) or not all(paths):
        cure = "give two sources, HAM and SPAM; or --ham and --spam; or --index alone"
        raise SpamnbError(cure, os.EX_USAGE)
    sources = Sources(paths[0] + paths[1], args)
    sources.require()
    return list(enumerate(map(sources.keys, paths)))


def _read(mail: LabelledMail, sources: list[Source], reading: MailFeeder) -> None:
    for label, listed in sources:
        for key, (raw, digest) in reading.each(listed, originals):
            if label or not reading.is_left_out_of_ham(key):
                mail.add(key, label, raw, digest)
    reading.skips.count("duplicate", mail.duplicates)
    reading.skips.note_conflicts(mail.conflicts)


def run(args: Namespace) -> int:
    if args.folds == 1:
        raise SpamnbError("--folds is 1: it must be 2 or more", os.EX_USAGE)
    if args.report is not None:
        _check_report(args.report)
    cost = options.open_engine(args).settings().cost
    sources, skips = _sources(args), Skips()
    with TemporaryFile() as spool, Progress() as bar:
        mail = LabelledMail(spool)
        _read(mail, sources, MailFeeder(skips, args.jobs, bar))
        trials = Trials(mail, args.method, cost, args.jobs, bar.show)
        try:
            summary, stages = measure(
                trials,
                args.folds,
                args.top,
                in_order=bool(args.index),
                with_curve=bool(args.report),
            )
        except MissingClass as missing:
            raise skips.nothing_found(f"the {missing}") from None
        finally:
            for key in mail.lost.values():
                skips.note(key)
    if args.report:
        from spamnb._evaluation.report import page

        text = page(summary, stages, evaluation.suspect_rows(summary))
        with open(args.report, "w", encoding="utf-8") as file:
            file.write(text)
    if args.json:
        say(evaluation.json_text(summary, skips.reasons))
    else:
        say("\n".join(evaluation.text_lines(summary)))
    if skips:
        warn(str(skips))
    return skips.exit_code
