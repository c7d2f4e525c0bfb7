"""Judge messages as ham, unsure or spam.

On a terminal it prints a table. In a pipe it prints a line for each message: the label, the
probability of spam and the path, with tabs between. It exits 0 whatever the verdicts.
"""

from __future__ import annotations

import os

from spamnb._mailbox.read import each_message
from spamnb.cli.args import imap, options
from spamnb.cli.args.sources import Skips, list_paths
from spamnb.cli.output.progress import Progress
from spamnb.cli.output.text import buffer_output, counted, printable, say, warn

TYPE_CHECKING = False
if TYPE_CHECKING:
    from argparse import ArgumentParser, Namespace
    from collections.abc import Callable
    from typing import Any

    from spamnb._mailbox.ref import MessageRef
    from spamnb._model.verdict import Verdict

QUICK = True
EXAMPLES = """\
spamnb classify ~/Maildir
spamnb classify < message.eml
spamnb classify imaps://ann@mail.example.org/INBOX
spamnb classify --json inbox.mbox | jq 'select(.label == "spam")'
"""


def add_arguments(parser: ArgumentParser) -> None:
    options.add_paths(parser)
    parser.add_argument("--json", action="store_true", help="one JSON object for each message")
    options.add_settings(parser)
    options.add_reading(parser)
    imap.add_options(parser)
    options.add_database(parser)


def _plain_line(ref: MessageRef, verdict: Verdict) -> str:
    return f"{verdict.label}\t{verdict.probability:.4f}\t{printable(ref.name)}"


def _json_writer() -> Callable[[MessageRef, Verdict], str]:
    from _json import encode_basestring_ascii as quote  # `json` would import `re`, which is slow

    def line(ref: MessageRef, verdict: Verdict) -> str:
        return (
            f'{{"path": {quote(ref.path)}, "number": {ref.number or "null"}, '
            f'"label": "{verdict.label}", "score": {verdict.score!r}, '
            f'"probability": {verdict.probability!r}, '
            f'"reason": {quote(verdict.reason) if verdict.reason else "null"}, '
            f'"cut_short": {"true" if verdict.cut_short else "false"}}}'
        )

    return line


def run(args: Namespace) -> int:
    engine = None
    if args.paths and os.path.isdir(args.paths[0]):  # listing it leaves the other cores idle
        (engine := options.open_engine(args)).load_ahead()
    listed = list_paths(args, judging=True)
    engine, skips = engine or options.open_engine(args), Skips()
    engine.require_database()
    classify, on_terminal = engine.classifier(), os.isatty(1)
    work: Callable[[list[bytes]], list[Any]] = classify
    line = _json_writer() if args.json else _plain_line
    table = None
    if not on_terminal:
        buffer_output()
    elif not args.json:
        from spamnb.cli.output.verdict_table import VerdictTable, with_captions

        table, work = VerdictTable(), with_captions(classify)
    reasons: dict[str, int] = {}
    judged = False
    with Progress(wanted=not on_terminal) as bar:
        for ref, result in bar.follow("Classifying", each_message(listed, work, args.jobs), listed):
            if result is None or ref.warning:
                skips.note(ref)
                if result is None:
                    continue
            (verdict, (sender, subject)), judged = result if table else (result, ("", "")), True
            say(table.row(verdict, sender, subject, ref.name) if table else line(ref, verdict))
            if verdict.reason and not args.json:
                reasons[verdict.reason] = reasons.get(verdict.reason, 0) + 1
            if verdict.cut_short and not args.json:
                warn(f"{ref.name}: past a limit, so judged by a part of it")
    if not judged:
        skips.refuse_lone_file(args.paths, listed)
    if table:
        say(table.summary())
    for reason, count in reasons.items():
        warn(f"{counted(count, 'message')}: {reason}")
    if skips:
        warn(str(skips))
    return skips.exit_code
