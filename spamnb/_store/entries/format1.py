"""Read and convert format 1 of `messages.sqlite`.

It has token scheme 1, no history, and checksums on the rows alone.
"""

from sqlite3 import Connection
from typing import Any

from spamnb._store.entries.checksums import checksum
from spamnb._store.entries.records import entry_checksum

_STATE = "id, generation, method, 1, ham, spam, trained, unweighed, weighed, row_bytes, NULL"
_VIEWS = {
    "state": f"""SELECT {_STATE}, checksum({_STATE})
        FROM main.state, (SELECT coalesce(sum(length(row)), 0) AS row_bytes FROM rows)""",
    "messages": """SELECT *,
        entry_checksum(digest, label, weight, time, tokenizer, parts, size) AS checksum
        FROM (SELECT digest, label, weight, time, tokenizer, 0 AS parts, coalesce(
            (SELECT length(row) FROM rows WHERE rows.digest = old.digest), 0
        ) AS size FROM main.messages AS old)""",
}


def view_as_format2(connection: Connection) -> None:
    """Make a file of format 1 read like format 2, without a write to it."""
    connection.create_function("checksum", -1, checksum, deterministic=True)
    connection.create_function("entry_checksum", -1, entry_checksum, deterministic=True)
    for name, query in _VIEWS.items():
        connection.execute(f"CREATE TEMP VIEW {name} AS {query}")


def dismantle(connection: Connection) -> dict[str, list[Any]]:
    """Drop the tables that differ from today's, and return what today's must hold."""
    tables = {name: connection.execute(f"SELECT * FROM {name}").fetchall() for name in _VIEWS}
    for name in _VIEWS:
        connection.execute(f"DROP VIEW temp.{name}")
        connection.execute(f"DROP TABLE main.{name}")
    return tables
