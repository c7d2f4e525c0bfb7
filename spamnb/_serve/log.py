"""The line that is logged for a verdict or a correction. It has no subject and no body."""

from __future__ import annotations

from spamnb._message.headers import field_texts

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping

    from spamnb._model.verdict import Verdict

    Facts = Mapping[str, str | None]

_LONGEST = 200  # characters of a value, before they are escaped
_PLAIN = frozenset(map(chr, range(33, 127))) - frozenset('"\\=')


def _escaped(text: str) -> str:
    """One word of ASCII, which cannot pass for another field or another line."""
    text = text if len(text) <= _LONGEST else f"{text[:_LONGEST]}..."
    if _PLAIN.issuperset(text):
        return text
    raw = text.encode(errors="replace")
    return "".join(chr(byte) if chr(byte) in _PLAIN else f"\\x{byte:02x}" for byte in raw)


def log_line(event: str, message: bytes, seconds: float, facts: Facts, outcome: str = "") -> str:
    """Such as `verdict user=ann label=spam score=6.89 id=<1@example.org> ms=0.2`.

    A fact that is None or empty is left out. The `outcome` follows them as it is. Of the message,
    only its Message-ID is used.
    """
    for name, fact in facts.items():
        if fact:
            event += f" {name}={_escaped(fact)}"
    ids = field_texts(message, b"message-id", False)
    identity = f" id={_escaped(ids[0])}" if ids and ids[0] else ""
    return f"{event}{outcome}{identity} ms={seconds * 1000:.1f}"


def verdict_line(verdict: Verdict, message: bytes, seconds: float, facts: Facts) -> str:
    outcome = f" label={verdict.label} score={verdict.score:z.2f}"
    if verdict.cause:
        outcome += f" reason={verdict.cause}"
    if verdict.withheld:
        outcome += f" withheld={verdict.withheld}"
    return log_line("verdict", message, seconds, facts, outcome)


def to_syslog(line: str) -> None:
    """Facility mail, priority info. With no syslog daemon, nothing happens."""
    import syslog

    syslog.openlog("spamnb", syslog.LOG_PID, syslog.LOG_MAIL)
    syslog.syslog(syslog.LOG_INFO, line)
