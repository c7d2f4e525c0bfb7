from collections.abc import Iterable

VERSION: int

def read_rows(
    messages: Iterable[bytes], words_only: bool, is_utf8: bool = False
) -> tuple[list[bytes], bytearray]: ...
def read_names(raw: bytes, words_only: bool, is_utf8: bool = False) -> tuple[bytes, list[str]]: ...
