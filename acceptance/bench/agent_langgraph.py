"""Hold an agent's conversations on LangGraph's prebuilt agent, with `SqliteSaver` at full durability."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Self

import turns
import with_langgraph
from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage
from langchain_core.outputs import ChatGeneration, ChatResult
from langgraph.prebuilt import create_react_agent


class Scripted(BaseChatModel):
    orders: list[int]

    @property
    def _llm_type(self) -> str:
        return "scripted"

    def bind_tools(self, tools: list, **_: object) -> Self:
        return self

    def _generate(self, messages: list, stop: list[str] | None = None, **_: object) -> ChatResult:
        step = len(messages) // 2 - 1
        calls = [{"name": "lookup", "args": {"order": n}, "id": f"call_{step}"} for n in self.orders[step : step + 1]]
        return ChatResult(generations=[ChatGeneration(message=AIMessage("" if calls else "done", tool_calls=calls))])


@contextmanager
def opened(path: Path) -> Iterator[Callable[[range], Callable[[], str]]]:
    def prepare(orders: range) -> Callable[[], str]:
        model = Scripted(orders=list(orders))
        agent = create_react_agent(model, [turns.lookup], prompt=turns.INSTRUCTIONS, checkpointer=saver)
        config = {"configurable": {"thread_id": str(orders)}, "recursion_limit": 10_000}
        return lambda: agent.invoke({"messages": [str(orders)]}, config, durability="sync")["messages"][-1].content

    with with_langgraph.opened(path, None) as engine:
        saver = engine.graph.checkpointer
        yield prepare
