"""Serve an open host's app with uvicorn."""

import asyncio
import contextlib
import gc
import socket
from collections.abc import AsyncGenerator, Generator

import uvicorn

from ..host import Host
from .app import create_app

_CLOSING_SECONDS = 2
_YOUNG_OBJECTS_MAX = 20_000


class _Server(uvicorn.Server):
    @contextlib.contextmanager
    def capture_signals(self) -> Generator[None]:
        yield  # They are the caller's, which hands the runs over first.


@contextlib.contextmanager
def _sparing_collections() -> Generator[None]:
    """Left alone under load, the collector takes a third of the time, and stops every request for 0.1 s at once."""
    thresholds = gc.get_threshold()
    gc.freeze()  # What has been imported.
    gc.set_threshold(_YOUNG_OBJECTS_MAX)  # More than the requests in flight hold, so that most are gone unseen.
    try:
        yield
    finally:
        gc.set_threshold(*thresholds)
        gc.unfreeze()


@contextlib.asynccontextmanager
async def serving(host: Host, listener: socket.socket, *, verify: bool = False) -> AsyncGenerator[None]:
    app = create_app(host, verify=verify)
    config = uvicorn.Config(
        app,
        lifespan="off",
        log_config=None,
        access_log=False,  # A sign-in link would land in it.
        server_header=False,
        ws="none",
        timeout_graceful_shutdown=_CLOSING_SECONDS,
    )
    server = _Server(config)
    served = asyncio.create_task(server.serve([listener]))
    try:
        with _sparing_collections():
            yield
    finally:
        server.should_exit = app.state.site.feeds.closing = True
        await served
