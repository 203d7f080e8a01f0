"""An agent, as its author declares it."""

from collections.abc import Callable, Iterable, Sequence
from typing import TYPE_CHECKING, Any, Generic, cast

from typing_extensions import TypeVar

from ..budget import Budget
from ..definition.executor import Executor
from ..definition.wiring import CONTEXT, local_names
from ..digest import Registry
from ..errors import bad_definition
from ..limits import COUNT_MAX, checked_int, checked_label, checked_seconds
from ..worker.models import checked_model
from .hooks import Hook, hook_of
from .prompts import RESERVED, tidied
from .tool import Tool, Toolset

if TYPE_CHECKING:
    from pydantic_ai.models import Model

Out = TypeVar("Out", default=Any)

Tools = Iterable["Toolset | Callable[..., Any] | Tools"]


class Agent(Registry, Generic[Out]):
    """`model` is a pydantic-ai model or its name; None takes the host's, else REMIT_MODEL.

    `check` raises `Correctable` to send a submission back. `ground` names tools of which one must be called first.
    `may_ask` is True, the names of those who may answer, or a function of the brief that gives them.
    `max_steps` model requests, `timeout` seconds of work and `max_tokens` are its budget at one node of one run.
    """

    def __init__(
        self,
        instructions: str,
        output: type[Out] | object = str,
        tools: Tools = (),
        model: "Model | str | None" = None,
        check: Callable[..., Any] | None = None,
        ground: Iterable[Toolset | Callable[..., Any] | str] = (),
        may_ask: bool | Sequence[str] | Callable[..., Any] = False,
        max_steps: int = 32,
        timeout: float = 120,
        max_tokens: int | None = None,
    ) -> None:
        self.instructions = tidied("An agent's `instructions`", instructions)
        if not self.instructions:
            raise bad_definition("An agent has no instructions.", "Say in text what it is to do.")
        if output is None or output is type(None):
            raise bad_definition("An agent's `output` cannot be None.", "Give the type of what it is to submit.")
        self.output = output
        self.tools = toolsets(tools)
        self.model = checked_model(model)
        self.check = hook_of("An agent's `check`", check, "output", ["brief", CONTEXT])
        self.ground = tuple(sorted({name for each in _listed(ground) for name in _names(each)}))
        self.may_ask = _may_ask(may_ask)
        self.scope = local_names()
        self.budget = Budget(
            checked_int("`max_steps`", max_steps, 1, COUNT_MAX, "E_DEFINITION"),
            None if max_tokens is None else checked_int("`max_tokens`", max_tokens, 1, COUNT_MAX, "E_DEFINITION"),
            checked_seconds("An agent's `timeout`", timeout, 0.001, "E_DEFINITION"),
        )
        names = [name for each in self.tools for name in each.names]
        if taken := [name for name in names if name in RESERVED or names.count(name) > 1]:
            raise bad_definition(f"The tool name `{taken[0]}` is taken.", 'Give it another: `@tool(name="...")`.')
        if strays := [name for name in self.ground if name not in names]:
            raise bad_definition(f"`ground` names `{strays[0]}`, which is not a tool of this agent.", "List it too.")

    def executor(self) -> Executor:
        from .executor import AgentExecutor

        return AgentExecutor(self)

    def types(self) -> tuple[Any, type[Out]]:
        return Any, cast("type[Out]", self.output)


def _listed(given: Any) -> list[Any]:
    """One thing, or lists of them, as a flat list."""
    if isinstance(given, str) or not isinstance(given, Iterable):
        return [given]
    return [each for member in cast("Iterable[Any]", given) for each in _listed(member)]


def toolsets(given: Tools) -> list[Toolset]:
    return [each if isinstance(each, Toolset) else Tool(each) for each in _listed(given)]


def _names(named: Any) -> Sequence[str]:
    return named.names if isinstance(named, Toolset) else [str(getattr(named, "__name__", named))]


def _may_ask(given: Any) -> bool | tuple[str, ...] | Hook:
    return Hook("An agent's `may_ask`", given, "brief", [CONTEXT]) if callable(given) else answerers(given)


def answerers(given: Any) -> bool | tuple[str, ...]:
    """True is anybody, and False nobody."""
    if given is True or not given:
        return bool(given)
    return tuple(checked_label("the name of someone who may answer", name) for name in _listed(given))
