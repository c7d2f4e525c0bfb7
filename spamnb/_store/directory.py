"""A database's directory: where it is, the names of its files, and who owns them."""

from __future__ import annotations

import os

from spamnb._base.stamps import file_stamp
from spamnb._errors import StoreError

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator
    from contextlib import AbstractContextManager

Stamp = tuple[int, int]  # the size and time of `messages.sqlite`
REMOTE = (-1, -1)  # the stamp of entries that a server keeps
_REPAIR = "damaged."  # begins the name of a file that asks for a new snapshot


def locate(path: str | os.PathLike[str] | None) -> str:
    """The absolute path of a database's directory. None means the default one."""
    if path is None:
        data = os.environ.get("XDG_DATA_HOME", "")
        data = data if os.path.isabs(data) else "~/.local/share"
        path = os.environ.get("SPAMNB_DB") or os.path.join(data, "spamnb")
    return os.path.abspath(os.path.expanduser(os.fsdecode(path)))


def encode_name(name: str) -> bytes:
    """A name as it is stored. Any text has one, even a file's name that is not UTF-8."""
    return name.encode("utf-8", "surrogatepass")


def decode_name(name: bytes) -> str:
    """The text of a stored name."""
    return name.decode("utf-8", "surrogatepass")


def user_key(name: str) -> str:
    """What stands for a user in paths. Nobody can find two names with one key."""
    from _blake2 import blake2b  # hashlib would load OpenSSL

    return blake2b(encode_name(name), digest_size=16).hexdigest()


def removal_mark(key: str) -> str:
    """What stands for a user in the record of removals: neither the name nor the key."""
    return user_key(key)


class DatabaseDir:
    """The directory of one database. A user's lies in that of its `site`, and takes after it.

    What only writers need is imported when they need it, so that classifying starts sooner.
    """

    def __init__(
        self, path: str | os.PathLike[str] | None, site: DatabaseDir | None = None
    ) -> None:
        self.path, self.site = str(path) if site else locate(path), site
        stem = self.path.rstrip("/")  # a server makes one of these for each verdict
        self.database, self.snapshot = f"{stem}/messages.sqlite", f"{stem}/tokens"
        self.settings = f"{stem}/settings.toml"

    @property
    def key(self) -> str:
        """The key of the user whose directory this is, or "" for a site's."""
        return os.path.basename(self.path) if self.site else ""

    @property
    def sorted(self) -> str:
        """The sorter's state."""
        return os.path.join(self.path, "sorted.sqlite")

    @property
    def shared(self) -> str:
        """The settings that a server had when they were last merged with those here."""
        return os.path.join(self.path, "shared.json")

    @property
    def synced(self) -> str:
        """An empty file, if the snapshots come from a server. Its time is when that was heard."""
        return os.path.join((self.site or self).path, "synced")

    def user(self, key: str) -> DatabaseDir:
        """The directory of the user with this key."""
        return DatabaseDir(f"{self.path.rstrip('/')}/users/{key}", self)

    def user_keys(self) -> list[str]:
        """The keys of the users who have a directory here."""
        try:
            return sorted(key for key in os.listdir(f"{self.path}/users") if len(key) == 32)
        except FileNotFoundError:
            return []
        except OSError as error:
            raise self.failure(error) from None

    def failure(self, error: OSError) -> StoreError:
        """The error to raise for one of the operating system's."""
        from errno import EROFS

        cure, code = "check the disk and its free space", os.EX_IOERR
        if isinstance(error, PermissionError) or error.errno == EROFS:
            cure, code = "run as its owner, or choose another with --db", os.EX_NOPERM
        elif isinstance(error, (NotADirectoryError, FileExistsError)):
            return StoreError(f"{self.path} is not a directory: --db names one", os.EX_CANTCREAT)
        return StoreError(f"cannot use the database {self.path}: {error.strerror}; {cure}", code)

    def missing(self, is_shared: bool = False) -> StoreError:
        """The error to raise if there is no training here."""
        if self.site:
            cause = f"this user has no training of their own in {self.site.path}"
            return StoreError(f"{cause}: `spamnb users list` shows who has", os.EX_NOINPUT)
        cure = "run `spamnb sort --learn MAILBOX` or `spamnb train HAM SPAM`, or use --db"
        cure = "run `spamnb sync`" if is_shared else cure
        return StoreError(f"there is no database in {self.path}: {cure}", os.EX_NOINPUT)

    def corrupt(self, cause: str) -> StoreError:
        """The error to raise if `messages.sqlite` is damaged."""
        cure = "restore a backup, or move the directory away and train again"
        return StoreError(f"{self.database} is corrupt ({cause}): {cure}")

    def stamp(self) -> Stamp | None:
        """A value that each commit changes, as far as the clock tells. None with no database.

        It must not open the file: closing it would drop the locks of this process's SQLite.
        """
        try:
            stamp = file_stamp(self.database)
        except OSError as error:
            raise self.failure(error) from None
        return stamp and stamp[:2]

    def locked(
        self, timeout: float | None = None, durable: bool = True
    ) -> AbstractContextManager[None]:
        """Hold the writers' lock, on a directory that is made if need be."""
        from contextlib import ExitStack, contextmanager

        from spamnb._base.files import lock

        @contextmanager
        def hold() -> Iterator[None]:
            try:
                with ExitStack() as held:
                    while True:
                        self.create(durable)
                        try:
                            held.enter_context(lock(self.path, timeout))
                            break
                        except FileNotFoundError:  # a user was removed meanwhile
                            if not self.site:
                                raise
                    yield
            except OSError as error:
                raise self.failure(error) from None

        return hold()

    def create(self, durable: bool) -> None:
        """Make the directory, if it is not there."""
        from spamnb._base.files import make_directory, sync_directory

        if os.path.isdir(self.path):
            return
        if self.site is None:
            os.makedirs(self.path, 0o700, exist_ok=True)
        else:
            self.site.create(durable)
            like = os.stat(self.site.path)
            for path in os.path.dirname(self.path), self.path:
                make_directory(path, like)
            if durable:
                sync_directory(self.site.path)
        if durable and os.access(os.path.dirname(self.path), os.R_OK):
            sync_directory(os.path.dirname(self.path))

    def create_database(self) -> None:
        """Make an empty `messages.sqlite`. Hold the lock."""
        if os.path.lexists(self.snapshot):
            cure = "restore a backup, move that file away, or choose another directory with --db"
            cause = f"{self.snapshot} is there, but {self.database} is not"
            raise StoreError(f"{cause}: {cure}", os.EX_CANTCREAT)
        self.replace(self.database)

    def provide(self, path: str, contents: bytes = b"") -> None:
        """Make a file if it is missing. It appears whole, and belongs to the database's owner."""
        if not os.path.exists(path):
            with self.locked():
                if not os.path.exists(path):
                    self.replace(path, contents, durable=True)

    def replace(self, path: str, *pieces: bytes, durable: bool = False) -> None:
        """Put a file in place atomically, with its old owner, group and mode. Hold the lock.

        A new file takes after the database, or else is private to the directory's owner.
        """
        from spamnb._base.files import replace_file

        like, mode = self._template(path)
        new = f"{path}.new"
        if os.path.lexists(new):
            os.unlink(new)
        replace_file(path, pieces, durable=durable, new=new, like=like, mode=mode)

    def touch(self, path: str) -> None:
        """Give an empty file the present time. It takes no lock."""
        from spamnb._base.files import replace_file

        try:
            os.utime(path, follow_symlinks=False)
        except (FileNotFoundError, PermissionError):
            like, mode = self._template(path)
            replace_file(path, (), durable=True, like=like, mode=mode)

    def delete(self) -> None:
        """Remove a user's directory, in one step. Hold the lock."""
        from shutil import rmtree

        from spamnb._base.files import sync_directory

        assert self.site
        gone = f"{self.path}.removed"
        rmtree(gone, ignore_errors=True)
        os.rename(self.path, gone)
        sync_directory(os.path.dirname(self.path))
        rmtree(gone, ignore_errors=True)

    def request_repair(self) -> None:
        """Ask whatever follows the server to rebuild this snapshot, if asking is allowed."""
        try:
            self.touch(os.path.join((self.site or self).path, _REPAIR + self.key))
        except OSError:
            return

    def take_repair_requests(self) -> list[str]:
        """The keys whose snapshots were found damaged since this was last asked."""
        try:
            names = [name for name in os.listdir(self.path) if name.startswith(_REPAIR)]
            for name in names:
                os.unlink(os.path.join(self.path, name))
        except OSError:
            return []
        return [name.removeprefix(_REPAIR) for name in names]

    def _template(self, path: str) -> tuple[os.stat_result, int]:
        """The file or directory that `path` takes after, and the mode that it gets."""
        site = self.site or self
        templates = path, self.database, site.database, site.snapshot, self.path
        template = next(filter(os.path.exists, templates))
        like = os.stat(template)
        return like, 0o600 if template == self.path else like.st_mode & 0o666

    def size(self) -> int:
        """The bytes of the entries and the snapshot."""
        return sum(os.path.getsize(p) for p in (self.database, self.snapshot) if os.path.exists(p))

    def sorter_size(self) -> int:
        """The bytes of the sorter's state."""
        return os.path.getsize(self.sorted) if os.path.exists(self.sorted) else 0
