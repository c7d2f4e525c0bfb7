"""The export format: JSON Lines, with a header and then a line for each learned message.

Each of a site's users follows in the same way, and then the records of all that is no training.
"""

from __future__ import annotations

import json
import re
import sys
from array import array
from collections.abc import Callable, Iterable, Iterator
from itertools import count
from typing import Any, NamedTuple, TextIO

from spamnb._errors import Damaged, SpamnbError
from spamnb._model.entry import Entry
from spamnb._model.method import Method
from spamnb._model.registry import NAMES, find_method
from spamnb._model.verdict import LABELS
from spamnb._store.directory import encode_name
from spamnb._store.entries.checksums import StoredState, checksum
from spamnb._store.entries.records import MAX_TIME, MAX_WEIGHT

VERSION = 3
MAX_LINE = 16_000_000  # characters
_NAME = "spamnb-export"
OPENING = f'{{"format":"{_NAME}",'.encode()

_Rule = tuple[Callable[[Any], object], str]  # a test, and what it asks for


def _whole(least: int, most: int) -> _Rule:
    """The rule for a whole number in a range."""
    return (
        lambda value: type(value) is int and least <= value <= most,
        f"a whole number from {least} to {most}",
    )


def _one_of(names: tuple[str, ...]) -> _Rule:
    """The rule for one of some names."""
    return lambda value: value in names, " or ".join(f'"{name}"' for name in names)


def _row(least: int) -> _Rule:
    """The rule for a row, whose ids are no less than `least`."""

    def test(ids: Any) -> bool:
        if not isinstance(ids, list):
            return ids is None
        return not ids or (set(map(type, ids)) == {int} and min(ids) >= least and max(ids) < 2**32)

    return test, f"null, or a list of whole numbers from {least} to {2**32 - 1}"


_TIME: _Rule = (
    lambda value: type(value) in (int, float) and 0 <= value <= MAX_TIME,
    "a time in seconds since 1970",
)
_HEADER = {
    "method": _one_of(NAMES),
    "messages": _whole(0, 2**31 - 1),
    "trained": _TIME,
    "unweighed": _whole(0, 2**31 - 1),
    "weighed": _whole(0, 2**31 - 1),
    "scheme": _whole(1, 2**31 - 1),
}
_MESSAGE: dict[str, _Rule] = {
    "digest": (
        lambda value: isinstance(value, str) and re.fullmatch("[0-9a-fA-F]{32}", value),
        "32 hexadecimal digits",
    ),
    "label": _one_of(LABELS),
    "weight": _whole(0, MAX_WEIGHT),
    "time": _TIME,
    "tokenizer": _whole(0, 2**31 - 1),
    "tokens": _row(1),
    "parts": _whole(0, 2**63 - 1),
}
_SITE_2 = _HEADER | {"users": _whole(0, 2**31 - 1)}  # in version 2
_SITE = _SITE_2 | {"records": _whole(0, 2**31 - 1)}
_USER = _HEADER | {"user": (lambda value: isinstance(value, str), "text")}
_RECORD: dict[str, _Rule] = {
    "kind": (lambda value: isinstance(value, str), "text"),
    "owner": (
        lambda value: isinstance(value, str) and re.fullmatch("([0-9a-f]{32})?", value),
        "empty, or a user's key",
    ),
    "value": (lambda value: isinstance(value, dict), "an object"),
}


class ExportRecord(NamedTuple):
    """Something that is no training, such as the settings."""

    kind: str
    owner: str  # a user's key, or "" for the database itself
    value: dict[str, Any]


class Section(NamedTuple):
    """The header of the site's training, or of a user's."""

    user: str | None
    state: StoredState
    messages: int


def _checksum(fields: dict[str, Any], rules: dict[str, _Rule]) -> int:
    """The checksum of a line's values, however its JSON is spelled."""
    values: list[object] = []
    for name in sorted(rules):
        value = fields[name]
        if rules[name] is _TIME:
            value = float(value)
        elif isinstance(value, str):
            value = bytes.fromhex(value) if name == "digest" else encode_name(value)
        elif isinstance(value, dict):
            value = json.dumps(value, sort_keys=True)
        elif isinstance(value, list):
            ids = array("I", value)
            if sys.byteorder == "big":
                ids.byteswap()
            value = ids.tobytes()
        values.append(value)
    return checksum(*values)


def _line(rules: dict[str, _Rule], fields: dict[str, Any], /, **first: object) -> str:
    """One line: the keys that come `first`, those of the `rules`, and the checksum."""
    line = first | {name: fields[name] for name in rules} | {"checksum": _checksum(fields, rules)}
    return json.dumps(line, separators=(",", ":")) + "\n"


def section_lines(
    sections: Iterable[tuple[Section, list[Entry]]], users: int, records: int
) -> Iterator[str]:
    """The lines of the site's training and of each user's."""
    for (user, state, messages), entries in sections:
        method = state.method
        header = {
            "user": user,
            "users": users,
            "records": records,
            "method": method.name,
            "scheme": method.scheme,
            "messages": messages,
            "trained": state.trained or 0.0,
            "unweighed": state.unweighed,
            "weighed": state.weighed,
        }
        if user is None:
            yield _line(_SITE, header, format=_NAME, version=VERSION)
        else:
            yield _line(_USER, header, user=user)
        for entry in entries:
            fields = {
                "digest": entry.digest.hex(),
                "label": LABELS[entry.label],
                "weight": entry.weight,
                "time": entry.time,
                "tokenizer": entry.tokenizer,
                "parts": entry.window_mask,
                "tokens": array("I", method.unpack(entry.row)).tolist() if entry.row else None,
            }
            yield _line(_MESSAGE, fields)


def record_line(record: ExportRecord) -> str:
    """The line of one record."""
    return _line(_RECORD, record._asdict())


class ExportReader:
    """An export that is being read: the header at once, then `sections`, then `records`."""

    def __init__(self, file: TextIO, name: str) -> None:
        self.name, self._number = name, 0
        self._objects = self._read(file)
        header = next(self._objects, None)
        if header is None:
            raise SpamnbError(f"{name} is empty: give a file that `spamnb export` wrote")
        if header.get("format") != _NAME:
            raise self.refusal("this is not an export's header")
        self._version = 1
        self._require(header, {"version": _whole(1, 2**31 - 1)})
        self._version = header["version"]
        if self._version > VERSION:
            cause = f"the export has version {self._version}, and this spamnb knows {VERSION}"
            raise self.refusal(cause, "upgrade spamnb")
        if self._version == 1:
            header |= {"scheme": 1, "users": 0}
        self._require(header, _SITE if self._version > 2 else _SITE_2)
        self._records: int = header["records"] if self._version > 2 else 0
        self._site = self._section(None, header)
        self.users: int = header["users"]

    def _section(self, user: str | None, header: dict[str, Any]) -> Section:
        """The section that a checked header begins."""
        method = find_method(header["method"], header["scheme"])
        if method is None:
            cause = f"this spamnb does not know token scheme {header['scheme']}"
            raise self.refusal(cause, "upgrade spamnb")
        state = StoredState(0, 0, method, 0, 0)
        state.trained = float(header["trained"])
        state.unweighed, state.weighed = header["unweighed"], header["weighed"]
        return Section(user, state, header["messages"])

    def sections(
        self, progress: Callable[[int, int], None]
    ) -> Iterator[tuple[Section, list[Entry]]]:
        """The site's training, and then each user's."""
        section, names = self._site, set[str]()
        yield section, self._entries(section, progress)
        while len(names) < self.users:
            header = self._next(f"{len(names)} of {self.users} users")
            self._require(header, _USER)
            if header["user"] in names:
                raise self.refusal("this user has come before")
            names.add(header["user"])
            section = self._section(header["user"], header)
            yield section, self._entries(section, progress)

    def records(self) -> Iterator[ExportRecord]:
        """What follows the sections. Only at its end is the export known to be whole."""
        for done in range(self._records):
            fields = self._next(f"{done} of {self._records} records")
            self._require(fields, _RECORD)
            yield ExportRecord(fields["kind"], fields["owner"], fields["value"])
        if next(self._objects, None) is not None:
            raise self.refusal("there are more lines than the header says")

    def _next(self, done: str) -> dict[str, Any]:
        """The next line, which must be there. `done` says how much has come before it."""
        if (fields := next(self._objects, None)) is None:
            raise self.refusal(f"it ends after {done}")
        return fields

    def _entries(self, section: Section, progress: Callable[[int, int], None]) -> list[Entry]:
        """Read the messages of one section."""
        method, entries, lines = section.state.method, list[Entry](), dict[bytes, int]()
        rules = _MESSAGE if method.scheme == 1 else _MESSAGE | {"tokens": _row(0)}
        while len(entries) < section.messages:
            fields = self._next(f"{len(entries)} of {section.messages} messages")
            if self._version == 1:
                fields["parts"] = 0
            self._require(fields, rules)
            entry = self._entry(fields, method)
            if lines.setdefault(entry.digest, self._number) != self._number:
                raise self.refusal(f"the digest is that of line {lines[entry.digest]}")
            entries.append(entry)
            progress(len(entries), section.messages)
        return entries

    def _entry(self, fields: dict[str, Any], method: Method) -> Entry:
        """The entry in a checked line."""
        digest, ids, weight = bytes.fromhex(fields["digest"]), fields["tokens"], fields["weight"]
        if ids is None and weight:
            raise self.refusal('"weight" must be 0 where "tokens" is null')
        label, time = LABELS.index(fields["label"]), float(fields["time"])
        entry = Entry(digest, label, weight, time, fields["tokenizer"], None, fields["parts"])
        try:
            entry.row = None if ids is None else method.pack([array("I", ids).tobytes()])[0]
            method.counted(entry)
        except (Damaged, ValueError):
            raise self.refusal(f'"tokens" is no row of token scheme {method.scheme}') from None
        return entry

    def _read(self, file: TextIO) -> Iterator[dict[str, Any]]:
        """Yield the JSON object of each line that is not blank."""
        for number in count(1):
            line = file.readline(MAX_LINE + 1)
            if not line:
                return
            self._number = number
            if "\ufffd" in line:
                raise self.refusal("this is not UTF-8 text", "decompress it, or save it as UTF-8")
            if len(line) > MAX_LINE:
                raise self.refusal(f"the line is longer than {MAX_LINE:,} characters")
            if line.isspace():
                continue
            try:
                fields = json.loads(line)
            except (ValueError, RecursionError):
                fields = None
            if not isinstance(fields, dict):
                raise self.refusal("this is not a whole JSON object")
            yield fields

    def _require(self, fields: dict[str, Any], rules: dict[str, _Rule]) -> None:
        """Raise unless a line meets the rules, and its checksum if it has one."""
        for name, (test, wanted) in rules.items():
            if name not in fields:
                raise self.refusal(f'"{name}" is missing')
            if not test(fields[name]):
                raise self.refusal(f'"{name}" must be {wanted}')
        if (
            self._version > 1
            and "checksum" in fields
            and fields["checksum"] != _checksum(fields, rules)
        ):
            raise self.refusal("the line fails its checksum")

    def refusal(
        self, cause: str, cure: str = "use a whole file from `spamnb export`"
    ) -> SpamnbError:
        """The error to raise for the current line."""
        return SpamnbError(
            f"{self.name}, line {self._number}: {cause}; nothing was changed: {cure}"
        )
