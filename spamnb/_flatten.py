"""Turn an `email.message.Message` back into the text that it was parsed from."""

from email.generator import Generator
from email.message import Message
from email.policy import Compat32
from io import StringIO


class _Verbatim(Compat32):
    """The standard policies refold and re-encode headers, or refuse malformed ones."""

    def fold(self, name: str, value: object) -> str:
        return f"{name}: {value}\n"


class _Writer(Generator):
    def _handle_text(self, message: Message) -> None:
        # `get_payload` would decode 8-bit text, which is left to the tokenizer.
        payload = vars(message)["_payload"]
        self.write(payload if isinstance(payload, str) else "")

    _writeBody = _handle_text


def flatten(message: Message) -> str:
    if not isinstance(message, Message):
        raise TypeError(f"a message is bytes, str or a Message, not {type(message).__name__}")
    text = StringIO()
    _Writer(text, policy=_Verbatim(mangle_from_=False)).flatten(message)
    return text.getvalue()
