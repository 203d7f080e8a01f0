"""A proxy on loopback, before a test's PostgreSQL, that loses what it is told to."""

import contextlib
import selectors
import socket
import threading
import time
from urllib.parse import urlsplit

_COMMITTED = b"Z\0\0\0\x05I"


class FaultProxy:
    """Connect to `url`. `struck` is set once a fault that waited for its marker has happened."""

    def __init__(self, url):
        server = urlsplit(url)
        self._server = server.hostname, server.port or 5432
        self._listener = socket.create_server(("127.0.0.1", 0))
        user, at, _ = server.netloc.rpartition("@")
        self.url = server._replace(
            netloc=f"{user}{at}127.0.0.1:{self._listener.getsockname()[1]}",
            query="&".join(filter(None, [server.query, "sslmode=disable"])),
        ).geturl()
        self.struck = threading.Event()
        self._marker = self._fault = None
        self._dropping = self._closed = False
        self._threads = []
        self._accepting = threading.Thread(target=self._accept)

    def __enter__(self):
        self._accepting.start()
        return self

    def __exit__(self, *_):
        self._closed = True
        self._accepting.join()
        for thread in self._threads:
            thread.join()

    def lose_request(self, marker):
        """Cut the connection that next sends these bytes, before the server has them."""
        self._fault, self._marker = "request", marker

    def lose_answer(self, marker):
        """Cut the connection that next sends these bytes, once the server has committed and before it has said so."""
        self._fault, self._marker = "answer", marker

    def drop_all(self, marker=None):
        """Pass nothing on and close nothing, from now or from when these bytes are sent."""
        self._fault, self._marker, self._dropping = "all", marker, marker is None

    def mend(self):
        """Connections that have lost bytes are closed."""
        self._dropping = False

    def _accept(self):
        with self._listener:
            self._listener.settimeout(0.02)
            while not self._closed:
                with contextlib.suppress(TimeoutError, ConnectionError):
                    self._threads.append(threading.Thread(target=self._serve, args=[self._listener.accept()[0]]))
                    self._threads[-1].start()

    def _serve(self, client):
        with (
            client,
            contextlib.suppress(OSError),
            socket.create_connection(self._server) as server,
            selectors.DefaultSelector() as selector,
        ):
            for end, other in (client, server), (server, client):
                end.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, True)
                selector.register(end, selectors.EVENT_READ, other)
            if self._relay(selector, client):
                self.struck.set()
            while self._dropping and not self._closed:
                time.sleep(0.02)

    def _relay(self, selector, client):
        """Until the connection closes or is to lose something. True if that is for its marker."""
        sent, answered, doomed = b"", b"", False
        while not (self._closed or self._dropping):
            for key, _ in selector.select(0.02):
                if not (data := key.fileobj.recv(65536)) or self._dropping:
                    return False
                if key.fileobj is client:
                    sent = sent[-100:] + data
                    if (marker := self._marker) and marker in sent:
                        self._marker, self._dropping, doomed = None, self._fault == "all", True
                        if self._fault != "answer":
                            return True
                elif doomed and (answered := answered[-100:] + data).endswith(_COMMITTED):
                    return True
                key.data.sendall(data)
        return False
