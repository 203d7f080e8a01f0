"""The agent loop: answer each call of the last reply, in order, then ask the model for the next."""

import asyncio
import shlex
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from itertools import takewhile
from typing import TYPE_CHECKING, Any

from ..artifacts import Artifact, canonical
from ..errors import Correctable, RemitError
from ..ledger.database import StorageFault
from ..ledger.transaction import Transaction
from ..limits import EVIDENCE_MAX
from ..observer import Facts
from ..outcomes import Failed, Outcome, Output, Problem, Stopped, Wait
from ..readback import Unfit
from ..redaction import storable
from ..runs.agents import sittings, team
from ..runs.agents.conversation import READ_PAGE, Call, Turn
from ..runs.agents.spending import Spent, mark_grounded
from ..runs.deferred import Deferred
from ..runs.draft import Draft
from ..worker.attempt import Attempt
from ..worker.context import Context
from . import citations, prompts, schemas, tool_calls
from .agent import answerers
from .hooks import Hook
from .journal import Entry, Journal
from .prompts import ASK, BLOCKED, SUBMIT, Offer
from .tool import AnyTool
from .writing_tools import PostLetter, ToolCaller, WritingTool

if TYPE_CHECKING:
    from pydantic_ai.models import Model

    from .executor import AgentExecutor

CALLS_MAX = 64
"""In one reply."""
SIDE_BY_SIDE_MAX = 8
GATINGS_MAX = 2
_NO_IDENTITY = "E_BROKEN_CHAIN", "E_CYCLE"
"""No model can mend these."""


class Loop:
    def __init__(
        self, node: "AgentExecutor", attempt: Attempt, journal: Journal, model: "Model", tools: Sequence[AnyTool]
    ) -> None:
        from .provider import ModelClient

        self._node = node
        self._agent = agent = node.agent
        self._attempt = attempt
        self._journal = journal
        self._conversation = journal.conversation
        if journal.member and (addressees := journal.member.addressees):
            tools = [*tools, PostLetter(addressees)]
        self._tools = {tool.name: tool for tool in tools}
        instructions = prompts.instructions(agent.instructions, journal.conversation.role, journal.member, bool(tools))
        self._client = ModelClient(model, instructions, journal.conversation)
        self._wrapped = schemas.is_wrapped(schema := attempt.node.output.json_schema)
        self._standing = [Offer(tool.name, tool.description, tool.schema) for tool in tools]
        self._standing += [
            prompts.submit_offer(schema),
            prompts.BLOCKED_OFFER,
            *[prompts.ASK_OFFER] * bool(agent.may_ask),
        ]

    @property
    def _offers(self) -> list[Offer]:
        return self._standing + [prompts.PAGE_OFFER] * self._conversation.has_pages

    async def run(self) -> Outcome | Deferred:
        turns = self._conversation.turns
        while not (self._attempt.asked_to_stop or self._attempt.halted):
            if (member := self._journal.member) and member.stopped:
                raise team.stopped(member.name)
            if not turns or turns[-1].is_answered:
                await self._request()
            elif not turns[-1].calls:
                await self._correct(None, None, prompts.PROSE_REMINDER)
            elif ending := await self._next_calls(turns[-1]):
                return ending
        return self._journal.ending(lambda _tx, _draft: Stopped("asked to stop"))

    async def _request(self) -> None:
        journal = self._journal
        await journal.read_mail()
        await journal.before_request()
        model = self._conversation.model
        facts: Facts = {"gen_ai.operation.name": "chat", "gen_ai.request.model": model}
        async with journal.on_the_clock():
            with self._attempt.doing(f"chat {model}", facts):
                reply, cost = await self._client.reply(self._offers, self._wrapped)
                tokens = {"input_tokens": cost.input_tokens, "output_tokens": cost.output_tokens}
                facts |= {f"gen_ai.usage.{name}": count for name, count in tokens.items()}
        await journal.record("agent.replied", reply, cost=cost, step=journal.spent.steps + 1, reply=reply.ref, **tokens)

    async def _next_calls(self, turn: Turn) -> Deferred | None:
        open = [position for position in range(len(turn.calls)) if position not in turn.results]
        safe = list(takewhile(lambda at: getattr(self._tools.get(turn.calls[at].tool), "parallel", False), open))
        if len(safe) < 2:
            return await self._call(turn, open[0])

        async def held_back(position: int) -> BaseException | None:
            """So that the calls beside one that fails still finish, and are kept."""
            try:
                await self._call(turn, position)
            except BaseException as error:
                return error

        for error in filter(None, await asyncio.gather(*map(held_back, safe[:SIDE_BY_SIDE_MAX]))):
            raise error
        return None

    async def _call(self, turn: Turn, position: int) -> Deferred | None:
        call = turn.calls[position]
        try:
            if position >= CALLS_MAX:
                raise Correctable(f"Not run: one reply makes at most {CALLS_MAX} calls.")
            if turn.cut_off and position == len(turn.calls) - 1:  # What is left of it may still be valid.
                raise Correctable("Your reply was cut off at its length limit. Send this call again, shorter.")
            if call.tool not in (names := [offer.name for offer in self._offers]):
                raise Correctable(f"There is no tool {call.tool!r:.80}. There are {', '.join(names)}.")
            own = {SUBMIT: self._submit, ASK: self._ask, BLOCKED: self._give_up, READ_PAGE: self._turn_page}
            return await own.get(call.tool, self._use)(call, position, tool_calls.given_to(call))
        except Correctable as fault:
            await self._correct(call, position, fault.message)
            return None

    async def _correct(self, call: Call | None, position: int | None, message: str) -> None:
        await self._journal.enter(_correction(call, position, message))

    async def _use(self, call: Call, position: int, given: Mapping[str, Any]) -> None:
        tool = self._tools[call.tool]
        facts: Facts = {"gen_ai.operation.name": "execute_tool", "gen_ai.tool.name": call.tool}
        if isinstance(tool, WritingTool):
            with self._attempt.doing(f"execute_tool {call.tool}", facts):
                return await self._journal.write(partial(self._apply, tool, call, position, given))
        async with self._journal.on_the_clock():
            with self._attempt.doing(f"execute_tool {call.tool}", facts):
                found = await tool_calls.obtain(self._attempt, tool, given)
        return await self._journal.enter(_called(call, position, found))

    def _apply(
        self, tool: WritingTool, call: Call, position: int, given: Mapping[str, Any], draft: Draft, tx: Transaction
    ) -> Entry:
        if (seen := self._journal.member) is None:
            message = f"`{tool.name}` acts in a member's name, and node `{draft.run.node}` speaks as none."
            raise team.TeamRefusal("E_NO_AGENT", message, 'Have its function return `Brief(..., member="...")`.')
        if (member := team.current(tx, seen)).stopped:
            raise team.stopped(member.name)
        writes = tx.writes
        try:
            result = tool.apply(ToolCaller(tx, draft, member), given)
        except RemitError as refusal:
            if refusal.code in _NO_IDENTITY:
                raise team.TeamRefusal(refusal.code, refusal.message, refusal.hint) from None
            if isinstance(refusal, StorageFault) or tx.writes != writes:
                raise
            return _correction(call, position, str(refusal))
        return _called(call, position, tool_calls.as_evidence(tool.name, given, canonical(result)))

    async def _turn_page(self, call: Call, position: int, given: Mapping[str, Any]) -> None:
        found = citations.find(_text(given, "evidence"), self._conversation.evidence)
        if type(page := given.get("page")) is not int or not 1 <= page <= found.pages:
            raise Correctable(f"`page` must be a number from 1 to {found.pages}.")
        data = {"call": position, "tool": call.tool, "evidence": found.artifact.ref, "page": page}
        await self._journal.record("agent.called", cost=Spent(calls=1), **data)

    async def _ask(self, _: Call, position: int, given: Mapping[str, Any]) -> Deferred:
        question, who = storable(_text(given, "question"), as_data=True), self._agent.may_ask
        if isinstance(who, Hook):
            who = answerers(await self._consult(who, {}))
        if not who:
            raise Correctable(f"Nobody can be asked about this. Go on without an answer, or call `{BLOCKED}`.")
        by = "" if who is True else f" --by {shlex.quote(who[0]) if len(who) == 1 else 'NAME'}"

        def wait(_: Transaction, draft: Draft) -> Outcome:
            draft.emit_node("agent.asked", call=position, question=question, answerers=None if who is True else who)
            command = f"answer {draft.run.id} TEXT --revision {{revision}}{by}"
            return Wait("input", Problem("E_ANSWER_NEEDED", question, next=command), for_person=True)

        return self._journal.ending(wait)

    async def _give_up(self, _: Call, position: int, given: Mapping[str, Any]) -> Deferred:
        reason = storable(_text(given, "reason"))
        seen = tuple(each.artifact for each in self._conversation.evidence.values())[-EVIDENCE_MAX:]

        def fail(_: Transaction, draft: Draft) -> Outcome:
            draft.emit_node("agent.blocked", call=position, reason=reason)
            return Failed(Problem("E_AGENT_BLOCKED", reason), seen)

        return self._journal.ending(fail)

    async def _submit(self, _: Call, position: int, given: Mapping[str, Any]) -> Deferred | None:
        attempt, codec, conversation = self._attempt, self._attempt.node.output, self._conversation
        value = given.get(schemas.WRAPPED) if self._wrapped else given
        if schemas.is_empty(value, codec.json_schema):
            fields = [schemas.WRAPPED] if self._wrapped else codec.json_schema["properties"]
            where = f"argument{'s' * (len(fields) > 1)} {', '.join(f'`{name}`' for name in fields)}"
            raise Correctable(f"The submission is empty. Give your result, in the {where}.")
        try:
            output = codec.encode(codec.decode(canonical(value)))
        except Unfit as unfit:
            raise Correctable(f"The submission is refused: {unfit}.") from None
        if (grounded := self._is_grounded()) is False and conversation.gated < GATINGS_MAX:  # noqa: SIM102
            if not self._journal.is_last_step:
                reminder = prompts.gate_reminder(self._agent.ground)
                return await self._journal.record("agent.gated", call=position, message=reminder)
        cited = [each.artifact for each in citations.cited_by(codec.decode(output.body), conversation.evidence)]
        if check := self._agent.check:
            verdict = await self._consult(check, {"output": lambda: codec.decode(output.body)})
            if not tool_calls.passes(verdict):
                raise TypeError(f"{check.what} gave {verdict!r:.80}: raise `Correctable` to refuse, or return None")

        def accept(tx: Transaction, draft: Draft) -> Outcome:
            # Against the ledger, and not this process's memory of it.
            told = self._journal.entries(tx, draft) if cited else []
            if {each.ref for each in cited} - {data["evidence"] for kind, data in told if kind == "agent.called"}:
                message = "The ledger lacks evidence that the submission cites; a retry begins a new conversation."
                return Wait("recovery", Problem("E_EVIDENCE_MISSING", message, afresh=True))
            if seen := self._journal.member:
                if team.current(tx, seen).stopped:
                    return Failed(Problem((refusal := team.stopped(seen.name)).code, refusal.message))
                sittings.put(tx, seen, draft.run, output.ref)
            if grounded is False:
                draft.emit_node("agent.ungrounded", call=position)
            draft.emit_node("agent.submitted", call=position, output=output.ref, grounded=grounded)
            mark_grounded(tx, draft.run.number, attempt.node.id, grounded)
            return Output(output)

        attempt.evidence += cited[: EVIDENCE_MAX - len(attempt.evidence)]
        return self._journal.ending(accept)

    def _is_grounded(self) -> bool | None:
        """A call in the submission's own reply is no look: the model has not read its result."""
        ground, turn, looked = self._agent.ground, len(self._conversation.turns), self._conversation.looked
        return any(looked.get(name, turn) < turn for name in ground) if ground else None

    async def _consult(self, hook: Hook, offered: Mapping[str, Callable[[], Any]]) -> Any:
        codec, brief = self._node.briefs.get(hook, self._node.brief), self._conversation.brief or b"null"
        common = {"ctx": lambda: Context[Any](self._attempt), "brief": lambda: codec.decode(brief)}
        async with self._journal.on_the_clock():
            return await tool_calls.ask(self._attempt, hook, {**common, **offered})


def _called(call: Call, position: int, found: Artifact) -> Entry:
    return Entry("agent.called", {"call": position, "tool": call.tool, "evidence": found.ref}, [found], Spent(calls=1))


def _correction(call: Call | None, position: int | None, message: str) -> Entry:
    data = {"call": position, "tool": call and storable(call.tool, 80), "message": storable(message, as_data=True)}
    return Entry("agent.corrected", data, cost=Spent(corrections=1))


def _text(given: Mapping[str, Any], name: str) -> str:
    if isinstance(text := given.get(name), str) and text.strip():
        return text.strip()
    raise Correctable(f"Give the argument `{name}` as text.")
