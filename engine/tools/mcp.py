"""Offer the tools of an MCP server that their maker has listed, and no others."""

import contextlib
import os
import re
from collections.abc import AsyncGenerator, Collection, Mapping, Sequence
from functools import cached_property
from importlib import import_module
from typing import TYPE_CHECKING, Any, cast

from ..agent.hooks import hook_of
from ..agent.tool import Tool, Toolset, checked_name
from ..artifacts import parse
from ..errors import Correctable, RemitError, bad_definition
from ..http_address import checked_base
from ..http_headers import GivenHeaders, Headers
from ..limits import checked_seconds
from ..runs.caller_input import checked_by_schema
from ..worker.context import Context
from .stock import Authorize, unusable
from .text import printable

if TYPE_CHECKING:
    from mcp import types

    from .mcp_session import Session


def mcp_tools(
    server: str | Sequence[str | os.PathLike[str]],
    names: Sequence[str],
    *,
    env: Mapping[str, str] | None = None,
    headers: GivenHeaders = None,
    prefix: str = "",
    authorize: Authorize = None,
    timeout: float = 30,
) -> Toolset:
    """`server` is a command as a list, which gets `env`, or a streamable HTTP URL, which gets `headers`."""
    if not _is_list_of(names, str):
        raise bad_definition("An MCP server's tools must be listed.", 'Name those that only read: `["search"]`.')
    is_url = isinstance(server, str) and "://" in server
    if not is_url and not _is_list_of(server, str, os.PathLike):
        raise bad_definition("An MCP server is a URL or a command.", 'Write a command as a list: ["uvx", "server"].')
    if env if is_url else headers:
        raise bad_definition("An MCP server's URL takes `headers`, and its command `env`.", "Give the other.")
    if not all(isinstance(each, str) for pair in (env or {}).items() for each in pair):  # pyright: ignore[reportUnnecessaryIsInstance]
        raise bad_definition("`env` holds something that is not text.", "Check that each variable is set.")
    place = checked_base(server) if is_url else [os.fspath(each) for each in server]
    seconds = checked_seconds("A tool's `timeout`", timeout, 0.001, "E_DEFINITION")
    return _ServerTools(place, dict(env or {}), headers, names, prefix, authorize, seconds)


class _ServerTools(Toolset):
    def __init__(
        self,
        place: str | list[str],
        env: dict[str, str],
        headers: GivenHeaders,
        listed: Sequence[str],
        prefix: str,
        authorize: Authorize,
        seconds: float,
    ) -> None:
        hook_of("The `authorize` of an MCP server's tools", authorize, None, ["arguments", "ctx"])
        # MCP allows dots and slashes in a name, which models' APIs do not.
        self._listed = tuple((checked_name(prefix + re.sub("[./]", "_", name)), name) for name in listed)
        self._bound = [place, env, headers, authorize]
        self._reach = place, env, Headers(headers), seconds
        self._authorize = authorize

    @property
    def names(self) -> Sequence[str]:
        return [name for name, _ in self._listed]

    @property
    def identity(self) -> object:
        return self._listed, self._authorize

    @property
    def bindings(self) -> Sequence[object]:
        return self._bound

    @contextlib.asynccontextmanager
    async def open(self, ctx: Context[Any]) -> AsyncGenerator[Sequence[Tool[..., Any]]]:
        try:
            # On a thread, since the import would hold up the application's loop.
            await ctx.to_thread(import_module, f"{__package__}.mcp_session")
        except ImportError:
            hint = "Install remit with its `mcp` extra, or run: pip install 'mcp>=2.4'"
            raise RemitError("E_MISSING_EXTRA", "An MCP server's tools need the MCP SDK.", hint) from None
        from .mcp_session import Session

        session = Session(ctx, *self._reach)
        async with session.held() as offered:
            yield [_ServerTool(session, name, _chosen(offered, its), self._authorize) for name, its in self._listed]


class _ServerTool(Tool[..., Any]):
    def __init__(self, session: "Session", name: str, offer: "types.Tool", authorize: Authorize) -> None:
        # As one parameter, or an argument that a model calls `ctx` or `arguments` would pass for the hook's own.
        async def call(arguments: dict[str, Any]) -> Any:
            return await session.call(offer.name, arguments)

        super().__init__(call, name=name, description=printable(offer.description or ""), authorize=authorize)
        self._offer = offer

    @cached_property
    def schema(self) -> dict[str, Any]:
        return self._offer.input_schema

    def arguments(self, given: bytes) -> dict[str, Any]:
        try:
            checked_by_schema(f"The call of `{self.name}`", self.schema, arguments := parse(given))
        except RemitError as refusal:
            raise Correctable(f"{refusal.message} {refusal.hint}") from None
        except Exception as error:
            message = f"The MCP server's schema for `{self._offer.name}` cannot be used: {error!s:.200}."
            raise unusable(message, "It must be valid JSON Schema, with no `$ref` to another document.") from None
        return {"arguments": arguments}


def _is_list_of(given: object, *kinds: type) -> bool:
    members = cast("Collection[object]", given) if isinstance(given, Collection) and not isinstance(given, str) else ()
    return bool(members) and all(isinstance(each, kinds) for each in members)


def _chosen(offered: Mapping[str, "types.Tool"], name: str) -> "types.Tool":
    if name not in offered:
        raise unusable(f"The MCP server has no tool `{name}`.", f"It has: {', '.join(offered) or 'none':.1000}.")
    hints = offered[name].annotations
    if hints and (hints.read_only_hint is False or (hints.destructive_hint and not hints.read_only_hint)):
        raise unusable(f"The MCP server says that `{name}` is not read-only.", "Unlist it, and act through an effect.")
    return offered[name]
