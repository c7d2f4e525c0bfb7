"""The settings of a database: `settings.toml` in its directory, and what overrides it."""

from __future__ import annotations

import os
import stat

from spamnb._base.stamps import file_stamp
from spamnb._errors import SettingsError
from spamnb._model.verdict import Verdict
from spamnb._store.directory import DatabaseDir

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Mapping
    from typing import Any

LISTS = {"allow": "ham", "block": "spam"}  # and the label that each gives
MAX_FILE_BYTES = 1_000_000  # every hook parses the whole file
COST = 9.0
AGREEMENT = 3
SIZE_LIMIT_MB = 100.0
SIZE_LIMIT_OVER_BASE_MB = 4.0  # such a training is weighed whole at each correction
_NUMBERS = "cost", "size_limit_mb"
_TEXTS = {  # how each may begin, and an example
    "base": (("",), 'a directory, such as "/var/lib/spamnb"'),
    "store": (
        ("postgresql://", "postgres://"),
        'a URL, such as "postgresql://db.example.org/mail"',
    ),
}
_KEYS = (*_NUMBERS, *LISTS, "agreement", "authserv_id", *_TEXTS, "account")
ACCOUNT_KEYS = "mailbox", "junk", "unsure", "ca_file", "password_command", "token_command", "secret"
_LARGEST_NUMBER = 10**9


class Settings:
    """The defaults with their overrides. `current` adds the file, so only it minds a bad one."""

    def __init__(
        self,
        directory: DatabaseDir,
        cost: float | None = None,
        allow: Iterable[str] = (),
        block: Iterable[str] = (),
    ) -> None:
        self._directory = directory
        self._stamp: tuple[int, ...] | None = None
        given = {"allow": allow, "block": block, **({} if cost is None else {"cost": cost})}
        self._overrides = check(given, "")
        self._values, self._senders = self._overrides
        self._lower: Settings | None = None

    @property
    def cost(self) -> float:
        """How many missed spams a lost good message is worth."""
        return float(self._values.get("cost") or (self._lower.cost if self._lower else COST))

    @property
    def size_limit(self) -> int:
        """The bytes that the database may take."""
        default = SIZE_LIMIT_OVER_BASE_MB if self._lower else SIZE_LIMIT_MB
        return round(float(self._values.get("size_limit_mb", default)) * 1e6)

    @property
    def agreement(self) -> int:
        """How many users must report alike messages for the site to learn them. 0 is never."""
        return int(self._values.get("agreement", AGREEMENT))

    @property
    def base(self) -> str | None:
        """The directory of the database whose counts are added to this one's."""
        name = self._values.get("base")
        return name and os.path.abspath(
            os.path.join(self._directory.path, os.path.expanduser(name))
        )

    @property
    def store(self) -> str | None:
        """The URL of the server that has the entries. It may hold a password."""
        return self._values.get("store")

    @property
    def authserv_id(self) -> bytes:
        """The servers whose Authentication-Results count, each ended by a space. Empty for any."""
        return self._values.get("authserv_id") or (self._lower.authserv_id if self._lower else b"")

    def _copy(self) -> Settings:
        """A shallow copy. The module `copy` would slow a hook's start."""
        copy = object.__new__(Settings)
        vars(copy).update(vars(self))
        return copy

    def of_user(self, directory: DatabaseDir) -> Settings:
        """The settings in another directory, with the same overrides."""
        other = self._copy()
        other._directory, other._stamp = directory, None
        other._values, other._senders = self._overrides
        return other

    def over(self, lower: Settings) -> Settings:
        """These settings, with the cost and the lists of a base for what they leave open."""
        layered = self._copy()
        layered._lower = lower
        return layered

    def current(self) -> Settings:
        """These settings, or new ones if the file has changed since they were read."""
        path = self._directory.settings
        try:
            stamp = file_stamp(path)
        except NotADirectoryError:
            stamp = None
        except OSError as error:
            raise self._directory.failure(error) from None
        if stamp == self._stamp:
            return self
        values, senders = check(parse(read_text(path), path), f"{path}: ")
        fresh = self._copy()
        fresh._stamp = stamp
        fresh._values, fresh._senders = values | self._overrides[0], senders | self._overrides[1]
        return fresh

    def entries(self, name: str) -> list[str]:
        """The normal form of each entry of the list "allow" or "block"."""
        return [entry for entry, listed in self._senders.items() if listed == name]

    def apply_lists(self, raw: bytes, verdict: Verdict) -> None:
        """If the sender is on a list, set the verdict's label and cause."""
        lower = self._lower._senders if self._lower else {}
        if self._senders or lower:
            from spamnb._config.sender_lists import apply_lists

            apply_lists(raw, verdict, [self._senders, lower], self.authserv_id)


def read_text(path: str) -> str:
    """Read a settings file. A missing one is empty."""
    try:
        status = os.stat(path)
        if not stat.S_ISREG(status.st_mode):
            raise SettingsError(f"{path} is not a regular file: remove it")
        check_size(status.st_size, path)
        with open(path, encoding="utf-8") as file:
            return file.read().removeprefix("\ufeff")
    except FileNotFoundError:
        return ""
    except OSError as error:
        raise SettingsError(f"{path}: {error.strerror}; let this user read it") from None
    except UnicodeDecodeError:
        raise SettingsError(f"{path} is not UTF-8: save it as that") from None


def check_size(size: int, path: str) -> None:
    """Raise if a settings file of this size is too large."""
    if size > MAX_FILE_BYTES:
        raise SettingsError(f"{path} may hold {MAX_FILE_BYTES:,} bytes at most: shorten its lists")


def _parse_plain(text: str) -> dict[str, Any] | None:
    """Read a file that has only simple lines, or return None.

    Lines such as `cost = 20`, `base = "/x"` and `[[account]]`. Importing tomllib adds half to a
    hook's time.
    """
    values: dict[str, Any] = {}
    table = values
    for line in text.split("\n"):
        key, _, value = (part.strip(" ") for part in line.partition("="))
        if not line.isprintable():
            return None
        if not line or key.startswith("#"):
            continue
        if line == "[[account]]" and (table is not values or "account" not in values):
            values.setdefault("account", []).append(table := {})
            continue
        if key not in (_KEYS if table is values else ACCOUNT_KEYS) or key in table:
            return None
        if value.isascii() and value.isdigit() and len(value) < 10 and value[0] != "0":
            table[key] = int(value)
        elif value.count('"') == 2 and value[0] == value[-1] == '"' and "\\" not in value:
            table[key] = value[1:-1]
        else:
            return None
    return values


def parse(text: str, path: str) -> dict[str, Any]:
    """Read the text of a settings file."""
    if (values := _parse_plain(text)) is not None:
        return values
    import tomllib

    try:
        return tomllib.loads(text)
    except (ValueError, RecursionError) as error:
        example = 'write lines such as cost = 9 and allow = ["example.org"]'
        raise SettingsError(f"{path} is not TOML: {error}; {example}") from None


def check(values: Mapping[str, Any], where: str) -> tuple[dict[str, Any], dict[str, str]]:
    """Check the settings. Return the single values by key, and the list of each entry."""
    singles: dict[str, Any] = {}
    senders: dict[str, str] = {}
    try:
        for key, value in values.items():
            if key in _NUMBERS:
                singles[key] = _number(key, value)
            elif key in _TEXTS:
                singles[key] = _text(key, value)
            elif key == "agreement":
                singles[key] = _agreement(value)
            elif key == "authserv_id":
                singles[key] = _server_names(value)
            elif key == "account":
                singles[key] = _accounts(value)
            elif key in LISTS:
                for entry in _entries(key, value):
                    if senders.setdefault(entry, key) != key:
                        raise SettingsError(f"{entry} is both allowed and blocked: remove one")
            else:
                raise SettingsError(f"{_shown(key)} is not a setting: use {', '.join(_KEYS)}")
    except SettingsError as error:
        raise SettingsError(f"{where}{error}") from None
    return singles, senders


def _shown(value: object) -> str:
    """A value for an error message, cut if it is long."""
    text = repr(value)
    return text if len(text) <= 80 else f"{text[:77]}..."


def _number(key: str, value: Any) -> float:
    """Check the value of a setting that is a number."""
    is_number = hasattr(value, "__float__") and not isinstance(value, (bool, str))
    if not (is_number and 1 <= value <= _LARGEST_NUMBER):
        cure = f"it must be a number from 1 to {_LARGEST_NUMBER:,}"
        raise SettingsError(f"{key} is {_shown(value)}: {cure}")
    return float(value)


def _agreement(value: Any) -> int:
    """Check `agreement`. It cannot be 1, or one user could change everybody's verdicts."""
    if not (isinstance(value, int) and (value == 0 or 2 <= value <= _LARGEST_NUMBER)):
        cure = "it must be a number of users from 2 up, or 0 to turn it off"
        raise SettingsError(f"agreement is {_shown(value)}: {cure}")
    return value


def _text(key: str, value: Any) -> str:
    """Check the value of a setting that is text. A bad one is not shown: it may be secret."""
    starts, wanted = _TEXTS[key]
    if not (isinstance(value, str) and value and value.startswith(starts) and "\0" not in value):
        raise SettingsError(f"{key} must be {wanted}")
    return value


def _accounts(value: Any) -> list[dict[str, str]]:
    """Check the `[[account]]` tables. No value is shown: it may be secret."""
    if not (isinstance(value, list) and all(isinstance(table, dict) for table in value)):
        raise SettingsError("an account begins with [[account]]: `spamnb setup account` writes one")
    for table in value:
        for key, text in table.items():
            if key not in ACCOUNT_KEYS:
                cure = f"use {', '.join(ACCOUNT_KEYS)}"
                cure = "move it above the first [[account]]" if key in _KEYS else cure
                raise SettingsError(f"{_shown(key)} is not a key of an account: {cure}")
            if not (isinstance(text, str) and text and "\0" not in text):
                raise SettingsError(f"an account's {key} must be text: write it in quotes")
        if "mailbox" not in table:
            raise SettingsError('an account needs a mailbox: add mailbox = "~/Maildir", or a URL')
        if table.get("secret") not in (None, "keyring", "file"):
            raise SettingsError('an account\'s secret says where that is kept: "keyring" or "file"')
    return value


def _server_names(value: Any) -> bytes:
    """One name or several, in the form of `Settings.authserv_id`."""
    names = value if isinstance(value, list) and value else [value]
    for name in names:
        is_text = isinstance(name, str) and name.isascii()
        if not (is_text and name.translate(dict.fromkeys(b".-_/")).isalnum()):
            cure = 'the name that begins your server\'s Authentication-Results: "mx.example.org"'
            raise SettingsError(f"authserv_id is {_shown(value)}: it must be like {cure}")
    return "".join(f"{name.lower()} " for name in names).encode()


def _entries(key: str, value: Any) -> list[str]:
    """Check a sender list, and return the normal form of each entry."""
    is_list = hasattr(value, "__iter__") and not isinstance(value, (str, dict))
    texts = list(value) if is_list else []
    if not (is_list and all(isinstance(text, str) for text in texts)):
        cure = 'it must be a list of strings, such as ["ann@example.com", "example.org"]'
        raise SettingsError(f"{key} is {_shown(value)}: {cure}")
    if not texts:
        return []
    from spamnb._config.addresses import normal_entry

    entries = []
    for text in texts:
        try:
            entries.append(normal_entry(text))
        except ValueError as error:
            raise SettingsError(f"cannot {key} {_shown(text)}: {error}") from None
    return entries
