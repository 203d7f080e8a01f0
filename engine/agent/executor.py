"""An agent node: its function's value is a brief, and its output is what the agent submits."""

import contextlib
import inspect
import sys
from collections.abc import Sequence
from functools import partial
from importlib import import_module
from typing import TYPE_CHECKING, Any, cast

from ..codec import Codec
from ..definition.wiring import resolved, storable_codec
from ..outcomes import Failed, Outcome, Problem, Wait
from ..runs.agents import team
from ..runs.agents.conversation import Conversation
from ..runs.deferred import Deferred
from ..worker.attempt import Attempt
from ..worker.context import Context
from ..worker.models import HOSTS_OWN, name_of
from .agent import Agent
from .brief import Brief, input_type
from .briefing import briefed
from .hooks import Hook
from .journal import Journal, OutOfBudget
from .loop import Loop
from .model_errors import CONTEXT_FULL, EXTRA_HINT, MODEL_HINT, SET_UP, UNAVAILABLE, ModelError

if TYPE_CHECKING:
    from pydantic_ai.models import Model

_PROVIDER = f"{__package__}.provider"


class AgentExecutor:
    kind = "agent"
    synchronous = False
    counts_limit_itself = True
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
        self.brief = storable_codec(input_type(returns), f"{node}: its brief")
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
        except ModelError as refusal:
            if journal.conversation.brief is not None:
                await journal.record("agent.refused", code=refusal.code)
            problem = Problem(refusal.code, refusal.message)
            # A team goes on without a member that fails, but not for want of a key: that would pass for its result.
            return Wait("recovery", problem) if journal.member and refusal.of_set_up else attempt.stop_at(problem)
        except team.TeamRefusal as error:
            ended = Wait("recovery", error.problem) if error.code in SET_UP else Failed(error.problem)
        except BaseException as error:
            ended = attempt.classify(error)
        return journal.ending(lambda _tx, _draft: ended)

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
        was = journal.conversation
        chosen = self._choice(attempt, was.began.get("wanted"))
        unanswered = not (was.turns or attempt.retries or attempt.run.interruptions)
        replaced = chosen and name_of(chosen) != was.model and (was.refusal or unanswered)
        if was.brief is not None and was.refusal != CONTEXT_FULL and not replaced:
            return await _its_own(attempt, was, chosen)
        attempt.outbox = []
        try:
            given: Any = await attempt.call_node()
        finally:
            posts, attempt.outbox = attempt.outbox, None
        brief = cast("Brief", given) if isinstance(given, Brief) else Brief(given)
        chosen = self._choice(attempt, brief.model)
        if not brief.member:  # A member may have a model already.
            if not chosen:
                raise ModelError(UNAVAILABLE, f"Node `{attempt.node.id}` has no model. {MODEL_HINT}")
            await _ready(attempt, chosen)
        stored = attempt.encode(self.brief, brief.input, "brief")
        attempt.require_wanted()
        await journal.begin(partial(briefed, attempt, was, brief, stored, chosen, [] if journal.has_begun else posts))
        return await _its_own(attempt, journal.conversation, chosen)

    def _choice(self, attempt: Attempt, wanted: str | None) -> "Model | str | None":
        chosen = attempt.site.models.choose(wanted or self.agent.model)
        if isinstance(chosen, str) and chosen.startswith(HOSTS_OWN):
            message = f"The run began on a host whose `model` was the object {chosen.removeprefix(HOSTS_OWN)}."
            raise team.TeamRefusal(UNAVAILABLE, message, "Retry it on a host that has the same.")
        return chosen


async def _its_own(attempt: Attempt, began: Conversation, chosen: "Model | str | None") -> "Model":
    """The model that the conversation has, whichever this host would choose."""
    if chosen and name_of(chosen) == began.model:
        return await _ready(attempt, chosen)
    if not began.by_name or attempt.site.models.overrides:
        message = f"The conversation began with {began.model}, which this host does not have. "
        raise ModelError(UNAVAILABLE, f"{message}Retry on one that does, or here to begin anew with {name_of(chosen)}.")
    return await _ready(attempt, began.model)


async def _ready(attempt: Attempt, chosen: "Model | str") -> "Model":
    """On a thread where it is slow: the first import takes a second, which would hold up the application's loop."""

    def make() -> "Model":
        try:
            provider = import_module(_PROVIDER)
        except ImportError:
            raise ModelError("E_MISSING_EXTRA", f"Agents need pydantic-ai. {EXTRA_HINT}") from None
        return made.setdefault(chosen, provider.named(chosen)) if isinstance(chosen, str) else chosen

    made = attempt.site.models.made
    at_hand = made.get(chosen) if isinstance(chosen, str) else chosen
    return at_hand if at_hand and _PROVIDER in sys.modules else await attempt.execution.in_thread(make)
