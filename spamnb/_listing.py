"""List the files of a source: a maildir, an MH or plain folder, or one file."""

from __future__ import annotations

import os
import stat

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Generator, Iterator, Sequence

_INDEX_NAMES = {"subscriptions", "maildirfolder", "maildirsize", "thumbs.db", "desktop.ini"}
_INDEX_STARTS = ("dovecot.", "dovecot-uid", "dovecot-keywords", "dovecot-acl", "cyrus.")
_INDEX_ENDS = (".msf", ".dat", ".lock", ".cmeta", ".ibex.index", ".ibex.index.data", ".emlxpart")
_MH_MARKS = {".mh_sequences", ".claws_mark", ".sylpheed_mark"}


class Found:
    """A file, or a message of an mbox, and what became of it."""

    __slots__ = ("failed", "in_maildir", "number", "path", "raw", "regular", "skipped")

    def __init__(
        self, path: str, skipped: str | None = None, in_maildir: bool = False, regular: bool = False
    ) -> None:
        self.path = path  # "-" is standard input
        self.number: int | None = None  # in its mbox, from 1
        self.raw: bytes | None = None  # between reading and use
        self.in_maildir = in_maildir
        self.regular = regular  # a file that can be read twice
        self.skipped = skipped  # the reason
        self.failed = False  # it was skipped because it could not be read

    @property
    def name(self) -> str:
        return self.path if self.number is None else f"{self.path}:{self.number}"


def failure(path: str, reason: str | None) -> Found:
    found = Found(path, reason or "cannot be read")
    found.failed = True
    return found


def is_maildir(path: str) -> bool:
    return os.path.isdir(os.path.join(path, "cur")) or os.path.isdir(os.path.join(path, "new"))


class Lister:
    """Lists no directory twice, and none of `sources` as a part of another."""

    def __init__(self, sources: Sequence[str], subfolders: bool = False) -> None:
        self._named = {os.path.realpath(source) for source in sources if source != "-"}
        self._subfolders = subfolders

    def list(self, source: str) -> Iterator[Found]:
        try:
            mode = 0 if source == "-" else os.stat(source).st_mode
        except OSError as error:
            yield failure(source, error.strerror)
            return
        if not stat.S_ISDIR(mode):
            parent = os.path.basename(os.path.dirname(os.path.abspath(source)))
            regular = stat.S_ISREG(mode)
            yield Found(source, None, regular and parent in ("cur", "new"), regular)
            return
        seen, waiting = set(self._named), [source]
        while waiting:
            folder = waiting.pop()
            try:
                for path in reversed((yield from self._folder(folder))):
                    if (real := os.path.realpath(path)) not in seen:
                        seen.add(real)
                        waiting.append(path)
            except OSError as error:
                yield failure(folder, error.strerror)

    def _folder(self, path: str) -> Generator[Found, None, Sequence[str]]:
        """Yield the files, and return the folders to go into."""
        with os.scandir(path) as listing:
            entries = {entry.name: entry for entry in listing}
        maildir = is_maildir(path)
        in_maildir = os.path.basename(os.path.normpath(path)) in ("cur", "new")
        closed = (maildir or not _MH_MARKS.isdisjoint(entries)) and not self._subfolders
        folders = []
        for name in sorted(entries, key=_natural):
            entry = entries.pop(name)
            try:
                if entry.is_file():
                    reason = _why_not_mail(name, in_maildir, maildir)
                    yield Found(entry.path, reason, in_maildir, True)
                elif not entry.is_dir():
                    entry.stat()
                    yield Found(entry.path, "not a regular file")
                elif maildir and name in ("new", "cur", "tmp"):
                    folders += [entry.path] if name != "tmp" else []
                elif name.startswith(".") and not is_maildir(entry.path):
                    yield Found(entry.path, "hidden")
                elif not (closed or name.startswith(".")) or self._subfolders:
                    folders.append(entry.path)
                elif os.path.realpath(entry.path) not in self._named:
                    yield Found(entry.path, "subfolder (--subfolders reads it)")
            except OSError as error:
                yield failure(entry.path, error.strerror)
        # Mail moves from new/ to cur/, so in this order none is missed.
        return sorted(folders, key=lambda folder: os.path.basename(folder) != "new")


def _natural(name: str) -> str:
    """MH's numbers go in numerical order."""
    return name.zfill(12) if name.isdigit() else name


def _why_not_mail(name: str, in_maildir: bool, beside_maildir: bool) -> str | None:
    if name.startswith("."):
        return "hidden"
    if in_maildir:
        return "trashed" if "T" in name.partition(":2,")[2] else None
    name = name.lower()
    if beside_maildir and not name.endswith(".eml"):
        return "index file"
    if name in _INDEX_NAMES or name.startswith(_INDEX_STARTS) or name.endswith(_INDEX_ENDS):
        return "index file"
    return "trashed" if name[0] in ",#" and name[1:].isdigit() else None
