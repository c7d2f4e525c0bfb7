"""Manage the senders whose mail is always spam.

The list is matched against the addresses in From.
"""

from argparse import Namespace

from spamnb.cli import _lists

EXAMPLES = """\
spamnb block add offers@example.com example.net
spamnb block remove example.net
spamnb block list
"""

add_arguments = _lists.add_arguments


def run(args: Namespace) -> int:
    return _lists.manage("block", args)
