"""Take messages out of the training, whichever label they had."""

from __future__ import annotations

from spamnb._identity import digests
from spamnb._pipeline import each_message
from spamnb.cli import _options
from spamnb.cli._output import say
from spamnb.cli._progress import Progress
from spamnb.cli._sources import Skips, list_paths

TYPE_CHECKING = False
if TYPE_CHECKING:
    from argparse import ArgumentParser, Namespace

QUICK = True
EXAMPLES = """\
spamnb forget < message.eml
spamnb forget corpus/ham corpus/spam
"""


def add_arguments(parser: ArgumentParser) -> None:
    _options.add_paths(parser)
    _options.add_reading(parser)
    _options.add_database(parser)


def run(args: Namespace) -> int:
    listed = list_paths(args.paths, args.subfolders)
    spam_filter, skips, wanted = _options.open_filter(args), Skips(), set()
    spam_filter._require_database()
    with Progress() as bar:
        for done, (found, digest) in enumerate(each_message(listed, digests, args.jobs), 1):
            skips.note(found)
            bar.show("Reading", done, len(listed))
            if digest:
                wanted.add(digest)
    if not wanted:
        skips.refuse_lone_file(args.paths, listed)
    forgotten = spam_filter._learner().forget(sorted(wanted))
    say(f"{forgotten:,} forgotten, {len(wanted) - forgotten:,} not known")
    if skips:
        say(str(skips))
    return skips.exit_code
