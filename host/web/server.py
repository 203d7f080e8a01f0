"""Serve an open host's app with uvicorn."""

import asyncio
import contextlib
import socket
from collections.abc import AsyncGenerator, Generator

import uvicorn

from ..host import Host
from .app import create_app

_CLOSING_SECONDS = 2


class _Server(uvicorn.Server):
    @contextlib.contextmanager
    def capture_signals(self) -> Generator[None]:
        yield  # They are the caller's, which hands the runs over first.


@contextlib.asynccontextmanager
async def serving(host: Host, listener: socket.socket) -> AsyncGenerator[None]:
    app = create_app(host)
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
        yield
    finally:
        server.should_exit = app.state.site.feeds.closing = True
        await served
