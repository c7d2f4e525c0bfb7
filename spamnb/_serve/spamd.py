"""Speak the spamd protocol: read a request, and reply to it."""

from __future__ import annotations

import os
import re
import zlib
from io import BytesIO
from time import monotonic

from spamnb._engine.headers import REQUIRED, VERDICT_NAMES, VerdictHeaders, describe
from spamnb._errors import SpamnbError
from spamnb._message.header_editor import rewrite, why_no_room
from spamnb._model.verdict import LABELS, Verdict
from spamnb._serve.connection import SMALL, Connection, Overloaded
from spamnb._serve.log import log_line
from spamnb._serve.queues import WorkQueue
from spamnb._serve.service import Service

MAX_HEAD_BYTES = 8192
_VERBS = "PING", "SKIP", "CHECK", "SYMBOLS", "REPORT", "REPORT_IFSPAM", "PROCESS", "HEADERS", "TELL"
_FIRST_LINE = re.compile(r"([A-Z_]+) SPAMC/(\d{1,3})\.(\d{1,3})\s*")
_END_OF_HEAD = re.compile(rb"\n\r?\n")
_END_OF_HEADER = re.compile(rb"\r\n\r\n|\n\n|\Z")  # spamc appends what follows to a HEADERS reply


class Refusal(SpamnbError):
    """A request that gets an error. `code` names a sysexits code; `text` quotes no client."""

    def __init__(self, code: str, text: str) -> None:
        super().__init__(text)
        # Only a status line: spamc ignores the code, and would take a body for the message.
        self.reply = f"SPAMD/1.0 {getattr(os, code)} {code} {text}\r\n".encode()


_STOPPING = Refusal("EX_TEMPFAIL", "the server is stopping: try again later").reply


def _error_reply(error: Exception) -> bytes:
    if isinstance(error, Refusal):
        return error.reply
    text = (
        str(error) if isinstance(error, Overloaded) else "the filter failed: see the server's log"
    )
    return Refusal("EX_TEMPFAIL", text).reply


def _too_large(max_size: int) -> Refusal:
    return Refusal("EX_DATAERR", f"the message is over {max_size} bytes: raise --max-size")


class Request:
    """All that comes before the message."""

    def __init__(self, verb: str, version: tuple[int, int], lines: list[str], size: int) -> None:
        self.verb, self.version = verb, version
        self.size = size  # of this head
        self.fields: dict[str, str] = {}
        self.user: str | None = None
        for line in filter(str.strip, lines):
            name, colon, value = line.partition(":")
            if not colon:
                raise Refusal("EX_PROTOCOL", "a header line has no colon")
            name = name.strip().lower()
            self.fields[name] = value.strip().lower()
            if name == "user":
                self.user = value.encode("latin-1").strip().decode(errors="surrogateescape")
        length = self.fields.get("content-length")
        if length is not None and not (length.isdecimal() and len(length) < 20):
            raise Refusal("EX_PROTOCOL", "Content-length is not a number of bytes")
        if self.fields.get("compress", "zlib") != "zlib":
            raise Refusal("EX_PROTOCOL", "the only compression is zlib")
        self.length = None if length is None else int(length)  # None: until the client's end
        self.has_message = verb not in ("PING", "SKIP")
        self.is_compressed = "compress" in self.fields

    def places(self, field: str) -> set[str]:
        """Those that a TELL's Set or Remove names."""
        return {"local", "remote"} & set(map(str.strip, self.fields.get(field, "").split(",")))


def parse(received: bytes) -> Request | None:
    """The request that `received` begins with, or None if more must come."""
    head = received[:MAX_HEAD_BYTES]
    end = _END_OF_HEAD.search(head)
    first, *lines = head[: end.end() if end else None].decode("latin-1").split("\n")
    if lines:
        match = _FIRST_LINE.fullmatch(first)
        if not match or match[1] not in _VERBS:
            raise Refusal("EX_PROTOCOL", "the first line is not a spamd request")
        version = int(match[2]), int(match[3])
        if match[1] in ("PING", "SKIP"):  # before 1.5 no blank line follows
            return Request(match[1], version, [], len(first) + 1)
        if end:
            return Request(match[1], version, lines, end.end())
    if len(head) == MAX_HEAD_BYTES:
        raise Refusal("EX_PROTOCOL", f"the request's header is over {MAX_HEAD_BYTES} bytes")
    return None


async def _receive(client: Connection) -> bytes:
    try:
        piece = await client.receive()
    except TimeoutError:
        raise Refusal("EX_TEMPFAIL", "the client was silent for too long") from None
    client.hold(len(piece))
    return piece


async def _read(client: Connection) -> tuple[Request, bytes]:
    head, request, max_size = b"", None, client.limits.max_size
    while request is None:
        if not (piece := await _receive(client)):
            raise Refusal("EX_PROTOCOL", "the request ends within its header")
        head += piece
        request = parse(head)
    length = request.length
    if not request.has_message or length == len(head) - request.size <= max_size:
        return request, head[request.size :]
    if length is not None and length > max_size:
        raise _too_large(max_size)
    received, wanted = BytesIO(), max_size + 1 if length is None else length
    size = received.write(head[request.size :])
    while size < wanted and (piece := await _receive(client)):
        size += received.write(piece)
    if length is None and size > max_size:
        raise _too_large(max_size)
    if length is not None:
        received.seek(length)
        if size < length or received.read().strip():
            raise Refusal("EX_PROTOCOL", "the message's length is not its Content-length")
        received.truncate(length)
    return request, received.getvalue()  # which makes no copy


def _decompress(packed: bytes, most: int) -> bytes | None:
    """The message, or None if it has more than `most` bytes."""
    stream = zlib.decompressobj()
    try:
        message = stream.decompress(packed, most + 1)
    except zlib.error:
        raise Refusal("EX_DATAERR", "the compressed message is damaged") from None
    if len(message) <= most and (not stream.eof or stream.unused_data):
        raise Refusal("EX_DATAERR", "the compressed message is damaged")
    return message if len(message) <= most else None


class Spamd:
    """Answers a client's one request."""

    def __init__(self, service: Service, allow_tell: bool) -> None:
        self._service, self._allow_tell = service, allow_tell
        self._unpacking = WorkQueue(1)

    async def __call__(self, client: Connection) -> None:
        await client.send(await self._reply(client))
        await client.wait_for_end()

    async def _reply(self, client: Connection) -> bytes:
        try:
            request, message = await _read(client)
        except (Refusal, Overloaded) as error:
            if client.held:  # a check of the port says nothing, and is no news
                self._service.failed(f"refused a request: {error}")
            client.release(keep=1)
            return _error_reply(error)
        if not request.has_message:
            return b"SPAMD/1.5 0 PONG\r\n" if request.verb == "PING" else b""
        began, client.shutdown_reply = monotonic(), _STOPPING
        try:
            if not request.is_compressed:
                return await self._answer(client, request, message, began)
            max_size = client.limits.max_size
            if (unpacked := _decompress(message, min(SMALL, max_size))) is not None:
                return await self._answer(client, request, unpacked, began)
            # A large message costs its sender little in this form, so all such share one turn.
            async with self._unpacking.turn(client):
                await client.wait_for_memory()
                if not (unpacked := await client.on_thread(lambda: _decompress(message, max_size))):
                    raise _too_large(max_size)
                client.hold(len(unpacked))
                if request.verb != "TELL":
                    return await self._answer(client, request, unpacked, began)
            return await self._answer(client, request, unpacked, began)
        except Exception as error:
            event = "unlearned" if request.verb == "TELL" else "unjudged"
            facts = {"peer": client.peer_account(), "user": request.user}
            line = log_line(event, message[:SMALL], monotonic() - began, facts)
            self._service.failed(f"{request.verb} failed: {describe(error)}", line)
            return _error_reply(error)

    async def _answer(
        self, client: Connection, request: Request, message: bytes, began: float
    ) -> bytes:
        if request.verb == "TELL":
            return _reply(await self._tell(client, request, message))
        service, user = self._service, request.user
        verdict, reply = await service.run(
            client, len(message), user, lambda: self._judge(request, message)
        )
        service.judged(
            verdict, message[:SMALL], began, {"peer": client.peer_account(), "user": user}
        )
        if client.held > SMALL:  # the reply takes the request's place
            client.release(keep=len(reply))
        return reply

    def _judge(self, request: Request, message: bytes) -> tuple[Verdict, bytes]:
        verb = request.verb
        rewrites = verb in ("PROCESS", "HEADERS")
        if rewrites and (reason := why_no_room(message)):
            raise Refusal("EX_DATAERR", reason)
        rating = self._service.rate(message, request.user, needs_database=False)
        body = _body(verb, rating, message)
        fields = [f"Spam: {rating.is_spam} ; {rating.points:.1f} / {REQUIRED:.1f}"]
        # Exim, which says 1.2, cannot parse a report that has a length.
        has_length = rewrites or (verb != "CHECK" and request.version >= (1, 3))
        # spamc would join our header to a body that it has blanked from the first NUL on. Given no
        # length, it passes the message on as it was. It always states a length itself.
        may_blank = verb == "HEADERS" and request.length is not None and b"\0" in message
        if has_length and not may_blank:
            fields.insert(0, f"Content-length: {sum(map(len, body))}")
        return rating.verdict, b"".join([_reply(fields), *body])

    async def _tell(self, client: Connection, request: Request, message: bytes) -> list[str]:
        """As with spamd, the reply names only what changed. Nothing is remote."""
        if not self._allow_tell:
            raise Refusal("EX_UNAVAILABLE", "TELL is off: start the server with --allow-tell")
        sets, removes = request.places("set"), request.places("remove")
        label = request.fields.get("message-class", "")
        if sets & removes or not sets | removes:
            raise Refusal("EX_PROTOCOL", "TELL needs either Set: local or Remove: local")
        if "local" in sets and label not in LABELS:
            raise Refusal("EX_PROTOCOL", "Message-class must be ham or spam")
        if not message or message.isspace():
            raise Refusal("EX_DATAERR", "the message is empty")
        if "local" not in sets | removes:
            return []
        number = LABELS.index(label) if "local" in sets else None
        if not await self._service.correct(client, message, number, request.user):
            return []
        return ["DidRemove: local" if number is None else "DidSet: local"]


def _body(verb: str, rating: VerdictHeaders, message: bytes) -> list[bytes]:
    if verb == "CHECK" or (verb == "REPORT_IFSPAM" and not rating.is_spam):
        return []
    if verb == "SYMBOLS":
        return [rating.symbols().encode()]
    if verb in ("REPORT", "REPORT_IFSPAM"):
        return [f"spamnb: {rating.summary()}\n".encode()]
    if verb == "HEADERS" and (end := _END_OF_HEADER.search(message)):
        message = message[: end.end()]
    return list(rewrite(BytesIO(message), VERDICT_NAMES, rating.fields(with_level=True)))


def _reply(fields: list[str]) -> bytes:
    return "\r\n".join(["SPAMD/1.1 0 EX_OK", *fields, "", ""]).encode()
