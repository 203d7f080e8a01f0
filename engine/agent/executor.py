"""An agent node: its function's value is a brief, and its output is what the agent submits."""

import contextlib
import inspect
import os
import sys
from collections.abc import Sequence
from importlib import import_module
from typing import TYPE_CHECKING, Any

from ..codec import Codec
from ..definition.wiring import resolved, storable_codec
from ..outcomes import Outcome, Problem
from ..runs.conversation import Conversation
from ..runs.errands import Deferred
from ..worker.attempt import Attempt
from ..worker.context import Context
from .agent import Agent
from .hooks import Hook
from .journal import Journal, OutOfBudget
from .loop import Loop
from .refusal import CONTEXT_FULL, EXTRA_HINT, UNAVAILABLE, Refusal

if TYPE_CHECKING:
    from pydantic_ai.models import Model

_PROVIDER = f"{__package__}.provider"


class AgentExecutor:
    kind = "agent"
    synchronous = False
    rations_itself = True
    # Known once the node is wired.
    brief: Codec[Any]
    identity: object

    def __init__(self, agent: Agent[Any]) -> None:
        self.agent = agent
        self.local = any(toolset.local for toolset in agent.tools)
        self.briefs: dict[Hook, Codec[Any]] = {}
        """For a hook that annotates its `brief`, the type that it wants."""
        self._hooks = [hook for hook in (agent.check, agent.may_ask) if isinstance(hook, Hook)]

    @property
    def bindings(self) -> Sequence[object]:
        tools = (each for toolset in self.agent.tools for each in toolset.bindings)
        return [self.agent.model, *(hook.fn for hook in self._hooks), *tools]

    def output_type(self, node: str, returns: Any) -> Any:
        agent = self.agent
        self.brief = storable_codec(returns, f"{node}: its brief")
        for hook in self._hooks:
            for name in (name for name, read in hook.reads.items() if read == "brief"):
                parameter = inspect.signature(hook.fn).parameters.get(name)
                if parameter and (wanted := resolved(parameter.annotation, hook.fn, agent.scope)) is not Any:
                    self.briefs[hook] = storable_codec(wanted, f"{hook.what}: the parameter `{name}`")
        self.identity = (
            agent.instructions,
            agent.output,
            tuple(toolset.identity for toolset in agent.tools),
            agent.model if isinstance(agent.model, str) else None,
            tuple(getattr(each, "fn", each) for each in (agent.check, agent.may_ask)),
            agent.ground,
        )
        return agent.output

    async def execute(self, attempt: Attempt) -> Outcome | Deferred:
        journal = Journal(attempt, self.agent.budget)
        await journal.open()
        try:
            return await self._converse(attempt, journal)
        except OutOfBudget:
            return journal.out_of_budget()
        except Refusal as refusal:
            if journal.conversation.brief is not None:
                await journal.record("agent.refused", code=refusal.code)
            return attempt.stop_at(Problem(refusal.code, refusal.message))
        except BaseException as error:
            outcome = attempt.classify(error)
            return journal.ending(lambda _tx, _draft: outcome)

    async def _converse(self, attempt: Attempt, journal: Journal) -> Outcome | Deferred:
        model = await self._begin_or_resume(attempt, journal)
        attempt.brief = self.brief, journal.conversation.brief or b"null"
        async with contextlib.AsyncExitStack() as stack:
            await stack.enter_async_context(model)
            attempt.site.models.keep_open(model)
            journal.start_clock()
            async with journal.on_the_clock():
                sets = [await stack.enter_async_context(each.open(Context(attempt))) for each in self.agent.tools]
            loop = Loop(self, attempt, journal, model, [tool for tools in sets for tool in tools])
            try:
                return await loop.run()
            except BaseException as error:
                ended = error  # Raised outside the stack, where a client's task group cannot wrap it.
        raise ended

    async def _begin_or_resume(self, attempt: Attempt, journal: Journal) -> "Model":
        """A conversation keeps its model. Another may begin on a retry, if that one has refused or never replied."""
        was, models = journal.conversation, attempt.site.models
        chosen = models.default if models.overrides else self.agent.model or models.default
        chosen = chosen or os.environ.get("REMIT_MODEL", "").strip()
        name = chosen if isinstance(chosen, str) else chosen.model_id
        unanswered = not (was.turns or attempt.retries or attempt.run.interruptions)
        replaced = name and name != was.model and (was.refusal or unanswered)
        if was.brief is not None and was.refusal != CONTEXT_FULL and not replaced:
            if name != was.model and (not was.by_name or models.overrides):
                message = f"The conversation began with {was.model}, which this host does not have. "
                raise Refusal(UNAVAILABLE, f"{message}Retry on one that does, or here to begin anew with {name}.")
            return await _ready(attempt, chosen if name == was.model else was.model)
        if not chosen:
            message = f"Node `{attempt.node.id}` has no model. Give one to the agent or the host, or set REMIT_MODEL."
            raise Refusal(UNAVAILABLE, message)
        model = await _ready(attempt, chosen)
        brief = attempt.encode(self.brief, await attempt.call_node(), "brief")
        attempt.require_wanted()
        journal.conversation = Conversation()
        journal.start_clock()
        await journal.record("agent.started", brief, model=name, by_name=isinstance(chosen, str), brief=brief.ref)
        return model


async def _ready(attempt: Attempt, chosen: "Model | str") -> "Model":
    """On a thread where it is slow: the first import takes a second, which would hold up the application's loop."""

    def make() -> "Model":
        try:
            provider = import_module(_PROVIDER)
        except ImportError:
            raise Refusal("E_MISSING_EXTRA", f"Agents need pydantic-ai. {EXTRA_HINT}") from None
        return made.setdefault(chosen, provider.named(chosen)) if isinstance(chosen, str) else chosen

    made = attempt.site.models.made
    at_hand = made.get(chosen) if isinstance(chosen, str) else chosen
    return at_hand if at_hand and _PROVIDER in sys.modules else await attempt.execution.in_thread(make)
