"""Messages to rows of token ids, in the way that a method asks for."""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable

    from spamnb._tokens.structure import Tokenizer

# The readings: each distinct token of scheme 1; an id for each body word; the fields of scheme 2.
SAMPLES, BODY_WORDS, WINDOWS = range(3)
_SMALL_BYTES = 1 << 17  # a tokenizer that has read no larger message holds little memory
_MOST_SPARE = 4
_spare: dict[tuple[int, bool, bytes], list[Tokenizer]] = {}


def _tokenizer(reading: int, is_utf8: bool, authserv_id: bytes) -> Tokenizer:
    if reading == WINDOWS:
        from spamnb._tokens.fields import FieldTokenizer

        return FieldTokenizer(is_utf8, authserv_id)
    from spamnb._tokens.plain import PlainTokenizer

    return PlainTokenizer(is_utf8, reading == BODY_WORDS)


def read_rows(
    messages: Iterable[bytes], reading: int, is_utf8: bool = False, authserv_id: bytes = b""
) -> tuple[list[bytes], bytearray]:
    """Each message's token ids as native 32-bit integers, and whether each was cut short.

    With `is_utf8`, text without a transfer encoding is UTF-8 whatever charset it declares.
    `authserv_id` is that of the settings.
    """
    way = reading, is_utf8, authserv_id
    spare = _spare.setdefault(way, [])
    try:
        tokenizer = spare.pop()  # its buffers are grown already
    except IndexError:
        tokenizer = _tokenizer(*way)
    found = tokenizer.rows(messages)
    if len(spare) < _MOST_SPARE and tokenizer.most_read <= _SMALL_BYTES:
        spare.append(tokenizer)
    return found


def read_names(
    raw: bytes, reading: int, is_utf8: bool = False, authserv_id: bytes = b""
) -> tuple[bytes, list[str]]:
    """The message's token ids and the name of each, with the repeats and grams that a row lacks."""
    return _tokenizer(reading, is_utf8, authserv_id).names(raw)
