"""Accept clients in one worker process, and serve them until it is told to stop."""

from __future__ import annotations

import socket
from collections.abc import Awaitable, Callable
from math import inf
from time import monotonic, sleep

from spamnb._engine.headers import describe
from spamnb._serve.connection import Connection, Limits
from spamnb._serve.loop import Loop
from spamnb._serve.service import Service

Handler = Callable[[Connection], Awaitable[None]]
_LAST_CALL = 1.0  # seconds after a signal for which clients are taken from the system's queue
_AFTER_FAILURE = 0.1  # seconds before it tries to accept again


class Server:
    def __init__(
        self,
        listener: socket.socket,
        handle: Handler,
        service: Service,
        limits: Limits,
        max_connections: int,
    ) -> None:
        self._listener, self._family, self._handle = listener, int(listener.family), handle
        self._service, self._limits, self._workers = service, limits, limits.workers
        self._max_connections = max_connections  # past it, clients wait in the system's queue
        self._loop = Loop(self._close)
        self._clients = self._loop.tasks.values()
        self._is_accepting, self._is_open = False, True

    def run(self) -> None:
        """Serve until it is told to stop, and then finish the requests that have begun."""
        loop, workers = self._loop, self._workers
        for alarm in workers.alarms:
            loop.add_reader(alarm, self._stop)
        self._set_accepting(True)
        while workers.stopped == inf:
            loop.run_once()
        while monotonic() < workers.stopped + _LAST_CALL:
            if not self._is_accepting:
                loop.run_once(workers.stopped + _LAST_CALL)
            elif not self._accept():
                break
        self._set_accepting(False)
        self._is_open = False
        self._listener.close()
        while (end := max((c.shutdown_deadline() for c in self._clients), default=0)) > monotonic():
            loop.run_once(end)
        for client in self._clients:
            client.send_shutdown_reply()

    def _stop(self) -> None:
        self._workers.stop()
        for alarm in self._workers.alarms:
            self._loop.remove_reader(alarm)
        for client in self._clients:
            self._loop.wake(client)  # to learn its new deadline

    def _set_accepting(self, wanted: bool) -> None:
        if self._is_accepting:
            self._loop.remove_reader(self._listener.fileno())
        if wanted:
            self._loop.add_reader(self._listener.fileno(), self._accept, shared=True)
        self._is_accepting = wanted

    def _accept(self) -> bool:
        """Take a client, if one waits, and serve it as far as that needs no waiting."""
        try:  # `accept` would take as long again, to wrap the socket in Python's own class
            descriptor, peer = self._listener._accept()  # type: ignore[attr-defined]
        except (BlockingIOError, ConnectionError):
            return False
        except OSError as error:
            self._service.log.complain(f"cannot take a connection: {describe(error)}")
            sleep(_AFTER_FAILURE)
            return False
        accepted = socket.SocketType(self._family, socket.SOCK_STREAM, 0, descriptor)
        client = Connection(self._loop, accepted, self._limits, isinstance(peer, tuple))
        self._service.metrics.count("connections")
        self._loop.start(client, self._serve(client))
        if descriptor in self._loop.tasks:
            count, everyones = len(self._clients), self._service.metrics.total("connections")
            if count >= self._max_connections:
                self._set_accepting(False)
            elif count > 1 and count * self._workers.count > everyones:
                self._set_accepting(True)  # go last in line, so that connections spread evenly
        return True

    async def _serve(self, client: Connection) -> None:
        try:
            await self._handle(client)
        except OSError:  # the client has gone, or is too slow
            pass
        except Exception as error:
            self._service.log.complain(f"dropped a connection: {describe(error)}")

    def _close(self, client: Connection) -> None:
        client.close()
        self._service.metrics.count("connections", -1)
        if self._is_open and not self._is_accepting:
            self._set_accepting(True)
