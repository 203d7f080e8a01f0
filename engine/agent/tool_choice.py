"""Tools that depend on whom an agent works for."""

import contextlib
import copy
from collections.abc import AsyncGenerator, Callable, Collection, Hashable, Mapping, Sequence
from typing import Any, Generic, TypeVar

from ..worker.context import Context
from .agent import Tools, toolsets
from .tool import AnyTool, Tool, Toolset

Key = TypeVar("Key", bound=Hashable)


class ToolChoice(Toolset, Generic[Key]):
    """Of these sets of tools, an agent is offered those that `choose(ctx)` names. It is asked again before each call.

    Two sets may have tools of one name, such as the file tools of two folders. The first that is chosen has it.
    """

    def __init__(self, sets: Mapping[Key, Tools], choose: Callable[[Context[Any]], Collection[Key]]) -> None:
        self._sets = {key: toolsets(tools) for key, tools in sets.items()}
        self._all = [each for tools in self._sets.values() for each in tools]
        self._choose = choose
        self.local = any(each.local for each in self._all)

    def names_in(self, keys: Collection[Key]) -> list[str]:
        return sorted({name for key in keys for each in self._sets.get(key, ()) for name in each.names})

    @property
    def names(self) -> Sequence[str]:
        return self.names_in(self._sets)

    @property
    def identity(self) -> object:
        return self._choose, tuple(each.identity for each in self._all)

    @property
    def bindings(self) -> Sequence[object]:
        return [binding for each in self._all for binding in each.bindings]

    @contextlib.asynccontextmanager
    async def open(self, ctx: Context[Any]) -> AsyncGenerator[Sequence[AnyTool]]:  # pyright: ignore[reportIncompatibleMethodOverride]
        offered: dict[str, AnyTool] = {}
        async with contextlib.AsyncExitStack() as stack:
            for key in self._choose(ctx):
                for each in self._sets.get(key, ()):
                    for tool in await stack.enter_async_context(each.open(ctx)):
                        offered.setdefault(tool.name, self._watched(tool, key))
            yield list(offered.values())

    def _watched(self, tool: AnyTool, key: Key) -> AnyTool:
        if isinstance(tool, Tool):
            tool = copy.copy(tool)
            tool.is_permitted = lambda ctx: key in self._choose(ctx)
        return tool
