"""Charset labels as mailers write them."""

import codecs

import webencodings

# Mail labels that the web's list lacks, and names under which mailers write a wider charset.
_CODECS = {
    "big5": "big5hkscs",
    "big-5": "big5hkscs",
    "chinesebig5": "big5hkscs",
    "cp-850": "cp850",
    "cp437": "cp437",
    "cp850": "cp850",
    "cp874": "cp874",
    "cp932": "cp932",
    "cp936": "gb18030",
    "cp949": "cp949",
    "cp950": "cp950",
    "csiso2022kr": "iso2022_kr",
    "euc-cn": "gb18030",
    "euc-kr": "cp949",
    "gbk": "gb18030",
    "hz-gb-2312": "hz",
    "ibm850": "cp850",
    "ibm852": "cp852",
    "iso-2022-jp": "iso2022_jp_ext",
    "iso-2022-jp-2": "iso2022_jp_2",
    "iso-2022-kr": "iso2022_kr",
    "latin-1": "cp1252",
    "shift_jis": "cp932",
    "unicode-1-1-utf-7": "utf-7",
    "utf-7": "utf-7",
    "win-1251": "cp1251",
}


def to_utf8(data: bytes, label: str) -> bytes:
    """Recode `data`. Under an unknown label it stays as it is, like unlabelled text."""
    label = label.lower()
    encoding = webencodings.lookup(label)
    if codec := _CODECS.get(label) or (encoding and _CODECS.get(encoding.name)):
        encoding = webencodings.Encoding(codec, codecs.lookup(codec))
    if encoding is None or encoding.name == "replacement":
        return data
    text: str = webencodings.decode(data, encoding, "replace")[0]
    return text.encode(errors="replace")
