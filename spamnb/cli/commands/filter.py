"""Copy one message from standard input to standard output, adding verdict headers.

It adds X-Spamnb, X-Spam-Status and, on spam, X-Spam-Flag. It removes every X-Spamnb and X-Spam-*
field that came with the message, since a sender can write them. Every other byte stays.

If there can be no verdict, it says why, passes the message on without one, and exits 0.
If the message could not be passed on, it exits 75, which makes a mail server try again later.
"""

from __future__ import annotations

import os
from time import monotonic

from spamnb._engine.headers import VERDICT_NAMES, describe, rate
from spamnb._message.header_editor import rewrite
from spamnb._message.raw import read_clipped
from spamnb.cli.args import options
from spamnb.cli.commands._passthrough import complain, hold, open_standard

TYPE_CHECKING = False
if TYPE_CHECKING:
    from argparse import ArgumentParser, Namespace
    from typing import IO

QUICK = True
USAGE_EXIT = os.EX_TEMPFAIL
EXAMPLES = """\
spamnb filter < message.eml
spamnb filter --defer --db /var/lib/spamnb < message.eml > judged.eml
"""


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("--defer", action="store_true", help="exit 75 if there can be no verdict")
    text = "as `serve` does, add X-Spam-Level too"
    parser.add_argument("--like-spamd", action="store_true", help=text)
    parser.add_argument("--syslog", action="store_true", help="log the verdict to syslog")
    options.add_settings(parser)
    options.add_database(parser)


def _fields(args: Namespace, message: IO[bytes]) -> list[str]:
    began, raw, rating = monotonic(), b"", None
    try:
        raw = read_clipped(message)
        rating = rate(options.open_engine(args), raw)
    except Exception as error:
        complain(f"no verdict: {describe(error)}")
    if args.syslog:
        from spamnb._serve.log import log_line, to_syslog, verdict_line

        seconds, facts = monotonic() - began, {"user": args.user}
        if rating:
            to_syslog(verdict_line(rating.verdict, raw, seconds, facts))
        else:
            to_syslog(log_line("unjudged", raw, seconds, facts))
    return rating.fields(with_level=args.like_spamd) if rating else []


def _pass_on(args: Namespace) -> bool:
    """Return whether the message got a verdict."""
    with open_standard(0) as source, open_standard(1) as output, hold(source) as message:
        fields = _fields(args, message)
        output.writelines(rewrite(message, VERDICT_NAMES, fields))
    return bool(fields)


def run(args: Namespace) -> int:
    if os.isatty(0):
        complain("no message: pipe one in, as in `spamnb filter < message.eml`")
        return os.EX_TEMPFAIL
    try:
        judged = _pass_on(args)
    except BaseException as error:  # any other exit code would bounce the message, or lose it
        complain(f"the message was not passed on: {describe(error)}")
        return os.EX_TEMPFAIL
    return os.EX_OK if judged or not args.defer else os.EX_TEMPFAIL
