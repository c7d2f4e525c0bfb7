"""A database's directory: where it is, its lock, and who owns its files."""

from __future__ import annotations

import os

from spamnb._errors import StoreError

Stamp = tuple[int, int]


def locate(path: str | os.PathLike[str] | None) -> str:
    if path is None:
        data = os.environ.get("XDG_DATA_HOME", "")
        data = data if os.path.isabs(data) else "~/.local/share"
        path = os.environ.get("SPAMNB_DB") or os.path.join(data, "spamnb")
    return os.path.abspath(os.path.expanduser(os.fsdecode(path)))


class Folder:
    def __init__(self, path: str | os.PathLike[str] | None) -> None:
        self.path = locate(path)
        self.database = os.path.join(self.path, "messages.sqlite")
        self.snapshot = os.path.join(self.path, "tokens")
        self.settings = os.path.join(self.path, "settings.toml")

    def failure(self, error: OSError) -> StoreError:
        cure, code = "check the disk and its free space", os.EX_IOERR
        if isinstance(error, PermissionError):
            cure, code = "run as its owner, or choose another with --db", os.EX_NOPERM
        elif isinstance(error, (NotADirectoryError, FileExistsError)):
            return StoreError(f"{self.path} is not a directory: --db names one", os.EX_CANTCREAT)
        return StoreError(f"cannot use the database {self.path}: {error.strerror}; {cure}", code)

    def missing(self) -> StoreError:
        cure = "run `spamnb train HAM SPAM`, or name one with --db"
        return StoreError(f"there is no database in {self.path}: {cure}", os.EX_NOINPUT)

    def stamp(self) -> Stamp | None:
        """Differs after each commit. None if there is no database."""
        try:
            status = os.stat(self.database)
        except FileNotFoundError:
            return None
        except OSError as error:
            raise self.failure(error) from None
        return status.st_size, status.st_mtime_ns

    def lock(self, wait: bool) -> int | None:
        """Take the writers' lock, which lasts until the descriptor is closed. None if busy."""
        import fcntl

        handle = os.open(self.path, os.O_RDONLY)
        try:
            fcntl.flock(handle, fcntl.LOCK_EX | (0 if wait else fcntl.LOCK_NB))
        except BaseException as error:
            os.close(handle)
            if isinstance(error, BlockingIOError):
                return None
            raise
        return handle

    def create_database(self) -> None:
        """An empty file that only the directory's owner can read. Hold the lock."""
        if os.path.lexists(self.snapshot):
            os.unlink(self.snapshot)
        with open(os.open(self.database, os.O_WRONLY | os.O_CREAT, 0o600), "wb") as file:
            if os.geteuid() == 0:
                _give(file.fileno(), os.stat(self.path))

    def replace(self, path: str, *pieces: bytes, durable: bool = False) -> None:
        """Put a file in place atomically, with its old owner, group and mode. Hold the lock."""
        like = os.stat(next(p for p in (path, self.database, self.path) if os.path.exists(p)))
        new = f"{path}.new"
        if os.path.lexists(new):
            os.unlink(new)
        try:
            with open(os.open(new, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600), "wb") as file:
                _give(file.fileno(), like)
                os.fchmod(file.fileno(), like.st_mode & 0o666)
                file.writelines(pieces)
                file.flush()
                if durable:
                    os.fsync(file.fileno())
            os.replace(new, path)
        finally:
            if os.path.lexists(new):
                os.unlink(new)

    def size(self) -> int:
        return sum(os.path.getsize(p) for p in (self.database, self.snapshot) if os.path.exists(p))


def _give(file: int, like: os.stat_result) -> None:
    """Only root may give a file away; anyone may pass it to a group of theirs."""
    if os.geteuid() == 0:
        os.fchown(file, like.st_uid, like.st_gid)
    elif like.st_gid in os.getgroups():
        os.fchown(file, -1, like.st_gid)
