"""A proxy before PostgreSQL, on loopback, that breaks connections in the ways that networks do."""

import selectors
import socket
import struct
import threading
from dataclasses import dataclass
from socketserver import BaseRequestHandler, ThreadingTCPServer

COMMIT = b"COMMIT\0"


@dataclass(eq=False)
class Link:
    """One connection through the proxy."""

    is_reset: bool = False
    is_silent: bool = False


class DatabaseProxy(ThreadingTCPServer):
    daemon_threads = True
    request_queue_size = 256

    def __init__(self, database_port: int) -> None:
        super().__init__(("127.0.0.1", 0), Relay)
        self.port: int = self.server_address[1]
        self.database_port = database_port
        self.lock, self.closing = threading.Lock(), threading.Event()
        self.links: set[Link] = set()
        self.commits_to_drop = 0
        self.doomed_text = b""
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def reset(self) -> None:
        """Resets every open connection."""
        with self.lock:
            for link in self.links:
                link.is_reset = True

    def fall_silent(self) -> None:
        """The open connections stay open and pass nothing more. New ones work."""
        with self.lock:
            for link in self.links:
                link.is_silent = True

    def drop_commits(self, count: int, mentioning: bytes = b"") -> None:
        """The next commits of transactions that mention the text take effect, and their callers never hear of it."""
        with self.lock:
            self.commits_to_drop, self.doomed_text = count, mentioning

    def takes_commit(self, transaction: bytes) -> bool:
        with self.lock:
            is_doomed = self.commits_to_drop > 0 and self.doomed_text in transaction
            self.commits_to_drop -= is_doomed
            return is_doomed

    def server_close(self) -> None:
        self.closing.set()
        self.shutdown()
        super().server_close()

    def handle_error(self, request: object, client_address: object) -> None:
        """Both ends are killed on purpose, so a broken connection is no news."""


class Relay(BaseRequestHandler):
    server: DatabaseProxy
    request: socket.socket

    def handle(self) -> None:
        link = Link()
        with self.server.lock:
            self.server.links.add(link)
        try:
            with socket.create_connection(("127.0.0.1", self.server.database_port)) as database:
                # `select` itself cannot watch a socket whose number is over 1,023, and a long run gets there.
                with selectors.PollSelector() as watched:
                    self.relay(link, database, watched)
                if link.is_silent:
                    self.server.closing.wait()
        finally:
            with self.server.lock:
                self.server.links.remove(link)
            if link.is_reset:
                # A socket that does not linger closes with a reset.
                self.request.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
                self.request.close()

    def relay(self, link: Link, database: socket.socket, watched: selectors.BaseSelector) -> None:
        caller, transaction = self.request, b""
        for end in (caller, database):
            end.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            watched.register(end, selectors.EVENT_READ, end)
        while True:
            ready = [key.data for key, _ in watched.select(0.1)]
            if link.is_reset or link.is_silent:
                return
            for source in ready:
                if not (data := source.recv(65536)):
                    return
                (database if source is caller else caller).sendall(data)
                if source is database:
                    continue
                transaction = (transaction + data)[-65536:]
                if data.endswith(COMMIT):
                    if self.server.takes_commit(transaction):
                        database.recv(65536)
                        link.is_reset = True
                        return
                    transaction = b""
