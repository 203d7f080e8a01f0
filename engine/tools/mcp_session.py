"""Hold one session with an MCP server, and leave nothing of it behind."""

import asyncio
import contextlib
import os
import tempfile
import time
from collections.abc import AsyncGenerator
from typing import IO, Any, TextIO, cast

import anyio
import httpx2
from mcp import Client, MCPError, StdioServerParameters, stdio_client, types
from mcp.client.streamable_http import streamable_http_client
from mcp.shared.exceptions import ConnectionClosedError, RequestTimeoutError, SessionNotFoundError

from ..artifacts import canonical
from ..credentials import Credentials
from ..errors import Correctable, Transient
from ..http_exchange import retry_after
from ..http_headers import Headers
from ..supervisor import Supervised
from ..worker.context import Context
from .http import require_service
from .stock import unusable
from .text import printable

RESULT_CHARS_MAX = 1024 * 1024
_LISTING_PAGES_MAX = 100
_LAST_WORDS_BYTES = 4000

Offered = dict[str, types.Tool]


class Session:
    def __init__(
        self, ctx: Context[Any], place: str | list[str], env: dict[str, str], headers: Headers, seconds: float
    ) -> None:
        self._ctx = ctx
        self._place = place
        self._env = env
        self._headers = headers
        self._seconds = seconds
        self._credentials = Credentials(env)
        self._stderr: IO[bytes] | None = None
        self._response: httpx2.Response | None = None
        """To the latest request. The SDK's errors do not tell its status."""

    @contextlib.asynccontextmanager
    async def held(self) -> AsyncGenerator[Offered]:
        """In a task of its own, because a task's cancel cuts short the SDK's ending of its child."""
        ready, wanted = asyncio.Future[Offered](), anyio.CancelScope()
        holder = asyncio.create_task(self._hold(ready, wanted))
        try:
            await asyncio.wait([ready, holder], return_when=asyncio.FIRST_COMPLETED)
            if not ready.done():
                holder.result()
            yield ready.result()
        finally:
            wanted.cancel()
            await _outwait(holder)

    async def call(self, name: str, arguments: dict[str, Any]) -> Any:
        self._response = None
        try:
            result = await self._client.call_tool(name, arguments)
        except Exception as error:
            if isinstance(error, MCPError) and error.code == types.INVALID_PARAMS:
                raise Correctable(self._credentials.hide(error.message)) from None
            raise self._meaning(error) from None
        text = "\n".join(map(_as_text, result.content))
        if not text and result.structured_content is not None:
            text = canonical(result.structured_content).decode()
        text = printable(self._credentials.hide(text))
        if result.is_error:
            raise Correctable(text or "The tool failed, and did not say why.")
        if len(text) > RESULT_CHARS_MAX:
            return f"{text[:RESULT_CHARS_MAX]} [{len(text) - RESULT_CHARS_MAX:,} characters cut. Ask for less.]"
        return text

    async def _hold(self, ready: asyncio.Future[Offered], wanted: anyio.CancelScope) -> None:
        place = self._place
        async with self._by_http(place) if isinstance(place, str) else self._by_stdio(place) as transport:
            # Checking a result might fetch a `$ref` of its schema.
            self._client = Client(
                transport, read_timeout_seconds=self._seconds, validate_tool_results=False, cache=None
            )
            try:
                with wanted:
                    async with self._client:
                        ready.set_result(await self._offered())
                        await anyio.sleep_forever()
            except Exception as error:
                raise self._meaning(error) from None

    async def _offered(self) -> Offered:
        offered: Offered = {}
        cursor = None
        for _ in range(_LISTING_PAGES_MAX):
            page = await self._client.list_tools(cursor=cursor)
            offered |= {tool.name: tool for tool in page.tools}
            if not (cursor := page.next_cursor):
                break
        return offered

    @contextlib.asynccontextmanager
    async def _by_http(self, url: str) -> AsyncGenerator[Any]:
        async def note(response: httpx2.Response) -> None:
            if response.request.method == "POST":
                self._response = response

        headers, self._credentials = await self._ctx.to_thread(self._headers.current)
        hooks = {"response": [note]}
        async with httpx2.AsyncClient(headers=headers, timeout=self._seconds, event_hooks=hooks) as client:
            yield streamable_http_client(url, http_client=client, keep_open_on_network_error=True)

    @contextlib.asynccontextmanager
    async def _by_stdio(self, argv: list[str]) -> AsyncGenerator[Any]:
        """On record like any supervised process: the SDK ends neither a child's orphans nor a killed worker's child."""
        keeper, tree = self._ctx._activity, Supervised(argv).tree  # pyright: ignore[reportPrivateUsage]

        def end() -> None:
            while tree.end() != "dead":
                time.sleep(1)
            keeper.remove_process(tree, None)

        await self._ctx.to_thread(keeper.add_process, tree)
        try:
            with tempfile.TemporaryFile("a+b") as self._stderr:
                # The SDK adds only PATH, HOME and the like.
                server = StdioServerParameters(command=argv[0], args=argv[1:], env=self._env | {tree.mark: "1"})
                yield stdio_client(server, cast("TextIO", self._stderr))
        finally:
            await self._ctx.to_thread(end)

    def _meaning(self, error: BaseException) -> Exception:
        while isinstance(error, BaseExceptionGroup):
            error = cast("BaseException", error.exceptions[0])  # pyright: ignore[reportUnknownMemberType]
        said = self._credentials.hide(f"{error.__cause__ or error} {self._last_words()}").strip()
        if response := self._response:
            status = response.status_code
            require_service(status, f"HTTP {status} from the MCP server", retry_after(response.headers))
        if isinstance(error, ConnectionClosedError | RequestTimeoutError | SessionNotFoundError):
            return Transient(f"The MCP server gave no answer: {said}")
        return unusable(f"The MCP server failed: {said}.", "Check its command or URL.")

    def _last_words(self) -> str:
        if not self._stderr:
            return ""
        self._stderr.seek(max(0, self._stderr.seek(0, os.SEEK_END) - _LAST_WORDS_BYTES))
        return self._stderr.read(_LAST_WORDS_BYTES).decode(errors="replace")


async def _outwait(task: asyncio.Task[None]) -> None:
    """Wait for the task's end, and only then heed a cancel."""
    cancelled = None
    while not task.done():
        try:
            await asyncio.wait([task])
        except asyncio.CancelledError as error:
            cancelled = error
    if not task.cancelled():
        task.exception()  # A failure to open has been raised already, and one to close changes no result.
    if cancelled:
        raise cancelled


def _as_text(block: types.ContentBlock) -> str:
    match block:
        case types.TextContent(text=text) | types.EmbeddedResource(resource=types.TextResourceContents(text=text)):
            return text
        case types.ResourceLink():
            return f"[link: {block.uri}]"
        case _:
            return f"[{block.type} not shown]"
