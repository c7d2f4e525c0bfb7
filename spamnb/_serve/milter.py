"""Answer Postfix and Sendmail as a milter: judge each message, and change its header."""

from __future__ import annotations

from io import BytesIO
from time import monotonic

from spamnb._config.user_names import normal_name
from spamnb._engine.engine import RowCache
from spamnb._engine.headers import VerdictHeaders, describe
from spamnb._errors import SpamnbError
from spamnb._message.sender import read_sender
from spamnb._serve.connection import Connection
from spamnb._serve.log import log_line
from spamnb._serve.packets import (
    MAX_FORGED,
    MAX_RECIPIENTS,
    VERSION,
    BadPacket,
    Session,
    field_packets,
    packet,
)
from spamnb._serve.service import Service

_IDLE = 2 * 3600  # seconds; the mail server is silent for as long as its own client is slow
_CONTINUE, _DEFER = packet(b"c"), packet(b"t")
_REJECT = packet(b"y", b"550 5.7.1 This message was refused as spam\0")


class _Mail:
    """One message's header and body, as they come in."""

    lost: Exception | None = None  # why `raw` is not kept

    def __init__(self, client: Connection) -> None:
        self._client, self.raw = client, BytesIO()
        client.start_request()

    def add(self, data: bytes) -> None:
        if self.lost:
            return
        client = self._client
        try:
            if self.raw.tell() + len(data) > (most := client.limits.max_size):
                raise SpamnbError(f"the message is over {most} bytes: raise --max-size")
            client.hold(len(data))
            self.raw.write(data)
        except (SpamnbError, MemoryError) as error:
            self.lost, self.raw = error.with_traceback(None), BytesIO()
            client.release(keep=1)


class Milter:
    """Serves one connection of a mail server, with all its messages."""

    def __init__(self, service: Service, reject: float | None = None, defer: bool = False) -> None:
        self._service, self._reject, self._defer = service, reject, defer

    async def __call__(self, client: Connection) -> None:
        session, mail = Session(), None
        try:
            while piece := await client.receive():
                session.add(piece)
                while packets := session.read():
                    command, content, replies = packets
                    if content:
                        (mail := mail or _Mail(client)).add(content)
                    if replies:
                        await client.send(replies)
                    if command == "Q":
                        return
                    if command == "E":
                        assert mail  # even an empty message has its blank line by now
                        await client.send(await self._finish(client, session, mail))
                    if command in "MEAK":  # from M on, a server that is stopping waits for the mail
                        mail = None
                        client.release(keep=int(command == "M"))
                if not mail:
                    client.allow_idle(_IDLE)
                if session.has_unread and not client.held:
                    client.start_request()
        except BadPacket as error:
            self._service.failed(f"dropped a connection: {error}; is the client a mail server?")

    async def _finish(self, client: Connection, session: Session, mail: _Mail) -> bytes:
        began, message, names = monotonic(), mail.raw.getvalue(), session.recipients
        is_known = len(names) <= MAX_RECIPIENTS
        if len(names) > 1:
            names = list({normal_name(name): name for name in reversed(names)}.values())
        user = names[0] if len(names) == 1 and is_known else None
        facts = {"peer": client.peer_account(), "queue": session.queue_id, "user": user}
        edits = session.removals() + _login_field(session, message)
        defers = self._defer or session.forgeries > MAX_FORGED
        client.shutdown_reply = unjudged = _DEFER if defers else edits + _CONTINUE
        service, least = self._service, self._reject
        rows: RowCache = {}

        def rate(name: str | None = user) -> VerdictHeaders:
            return service.rate(message, name, True, rows)

        try:
            if session.forgeries > MAX_FORGED:
                raise SpamnbError(f"it has too many X-Spam fields to remove: over {MAX_FORGED}")
            if mail.lost:
                raise mail.lost
            rating = await service.run(client, len(message), user, rate)
            if least is None or user or not (names and service.per_user):
                rejects = least is not None and _is_sure(rating, least)
            else:  # SMTP has one answer for all the recipients, so each must agree to it
                rejects = is_known and await service.run_on_thread(
                    client, len(message), None, lambda: all(_is_sure(rate(n), least) for n in names)
                )
        except Exception as error:
            facts["action"] = "defer" if defers else "accept"
            line = log_line("unjudged", message, monotonic() - began, facts)
            service.failed(f"no verdict: {describe(error)}", line)
            return unjudged
        facts["action"] = "reject" if rejects else "accept"
        service.judged(rating.verdict, message, began, facts)
        if rejects:
            return _REJECT
        fields = list(map(str.encode, rating.fields(with_level=True)))
        return edits + field_packets(fields, session.version) + _CONTINUE


def _is_sure(rating: VerdictHeaders, least: float) -> bool:
    return rating.is_spam and (rating.cause == "blocked" or rating.verdict.probability >= least)


def _login_field(session: Session, message: bytes) -> bytes:
    """For later learning. It goes above the server's Received field, where no sender can write."""
    client = session.client
    if client.login and session.version == VERSION and read_sender(message).proof == "login":
        return field_packets([client.login_field()], VERSION)
    return b""
