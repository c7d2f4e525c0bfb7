"""What the tests of the store share: made-up mail, and processes that start at once."""

import importlib
import os
import pickle
import random
import signal
import sqlite3
import sys
import tempfile
import traceback
from contextlib import closing
from functools import lru_cache
from pathlib import Path

from support import HAM, SPAM

from spamnb import Filter
from spamnb._engine.engine import Engine
from spamnb._engine.training_run import Origin, TrainingRun
from spamnb._model.weighted import DEFAULT
from spamnb._store.admin.check import check
from spamnb._store.admin.status import status
from spamnb.cli import main

# A child that becomes another user may be unable to read Python's own files.
for _name in [
    "spamnb._base.files",
    "hashlib",
    "locale",
    "shutil",
    "encodings.utf_8_sig",
    "spamnb._engine.learn",
    "_blake2",
    "spamnb.cli.args.parser",
    "spamnb._store.snapshot.writer",
    "spamnb._store.entries.format1",
    "spamnb._store.entries.sqlite",
    "spamnb._store.users",
]:
    importlib.import_module(_name)
for _name in [
    "check",
    "classify",
    "export",
    "learn",
    "prune",
    "status",
    "train",
    "undo",
]:
    importlib.import_module(f"spamnb.cli.commands.{_name}")


@lru_cache(2000)
def mail(number, words=40):
    """Message `number` of an endless supply. Its words are mostly its own."""
    letters = "".join(random.Random(number).choices("abcdefghijklmnop", k=7 * words))
    body = " ".join(letters[start : start + 7] for start in range(0, len(letters), 7))
    return f"From: writer{number}@example.org\nSubject: note {number}\n\n{body}\n".encode()


def label_of(number):
    return ("ham", "spam")[number % 2]


def sources(folder, numbers, words=40):
    """A folder of ham and one of spam."""
    paths = folder / "ham", folder / "spam"
    for path in paths:
        path.mkdir(parents=True)
    for number in numbers:
        (paths[number % 2] / f"{number}.eml").write_bytes(mail(number, words))
    return paths


def scores(db):
    with Filter(db) as spam_filter:
        return [spam_filter.classify(raw).score for raw in (HAM, SPAM, mail(0), mail(1))]


def database(db):
    """With the store that its settings name."""
    return Engine(db).database


def teach(user, numbers, words=40):
    training = TrainingRun(user, DEFAULT, 10**8, Origin("learn"))
    for number in numbers:
        training.add_message(number % 2, mail(number, words))
    training.commit()


def sound(db):
    """The counts of ham and spam, in a database that needs no repair."""
    found = check(database(db))
    assert found.repaired is None, found
    return found.messages


def contents(db):
    return {path.name: path.read_bytes() for path in db.iterdir()}


def size_of(db):
    """What counts toward the limit."""
    if database(db).store().is_shared:
        return status(database(db)).size
    return sum(path.stat().st_size for path in db.iterdir() if path.name != "settings.toml")


def query(db, statement):
    """On either store."""
    with database(db).entries() as entries:
        return entries.run(statement).fetchall()


def limit(db, megabytes):
    db.mkdir(exist_ok=True)
    url = Engine(db).settings().store
    (db / "settings.toml").write_text(
        f"size_limit_mb = {megabytes}\n" + (f'store = "{url}"\n' if url else "")
    )


def sql(db, statement, *values):
    with closing(sqlite3.connect(db / "messages.sqlite", isolation_level=None)) as connection:
        return connection.execute(statement, values).fetchall()


def unnoticed(db, statement):
    """Change SQLite's file as a failing disk would, leaving its time."""
    time = (db / "messages.sqlite").stat().st_mtime_ns
    sql(db, statement)
    os.utime(db / "messages.sqlite", ns=(time, time))


def command(*args):
    """Run a command in this process, and return its exit code."""
    return main([str(arg) for arg in args])


class Child:
    """A forked process that runs `job`, as `user` (uid, gid, groups) if there is one."""

    def __init__(self, job, *args, user=None):
        self._result, self._errors = (tempfile.TemporaryFile() for _ in range(2))  # noqa: SIM115
        self.pid = os.fork()
        if self.pid:
            return
        code = 1
        try:
            sys.stdout = open(os.devnull, "w")  # noqa: SIM115
            sys.stderr = open(self._errors.fileno(), "w", 1, closefd=False)  # noqa: SIM115
            signal.signal(signal.SIGALRM, signal.SIG_DFL)
            signal.alarm(300)  # so that a deadlock fails a test, and does not hang it
            if user:
                os.setgroups(user[2])
                os.setgid(user[1])
                os.setuid(user[0])
            os.write(self._result.fileno(), pickle.dumps(job(*args)))
            code = 0
        except BaseException:
            traceback.print_exc()
        finally:
            os._exit(code)

    def wait(self):
        """The exit code, which is negative for a signal. Sets `errors` and `value`."""
        code = os.waitstatus_to_exitcode(os.waitpid(self.pid, 0)[1])
        with self._result, self._errors:
            self._result.seek(0)
            self._errors.seek(0)
            self.errors = self._errors.read().decode()
            self.value = pickle.load(self._result) if code == 0 else None
        return code

    def result(self):
        assert self.wait() == 0, self.errors
        return self.value

    def kill(self):
        os.kill(self.pid, signal.SIGKILL)
        return self.wait()


def die_in_mid_commit(db):
    """Leave SQLite's file half written, with the journal that undoes it."""
    import resource

    def job():
        size = (db / "messages.sqlite").stat().st_size
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        resource.setrlimit(resource.RLIMIT_FSIZE, (size, size))
        signal.signal(signal.SIGXFSZ, signal.SIG_DFL)
        command("train", "--db", db, *more)

    before = (db / "messages.sqlite").read_bytes()
    with tempfile.TemporaryDirectory() as scratch:
        more = sources(Path(scratch), range(5000, 5020), 2000)  # too much for the pages' free room
        assert Child(job).wait() == -signal.SIGXFSZ
    assert (db / "messages.sqlite-journal").exists()
    assert (db / "messages.sqlite").read_bytes() != before
