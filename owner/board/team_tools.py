"""Give a team's members the board, and a lead its own members. No argument says who calls."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import cached_property
from typing import Any, TypeVar

from pydantic import Field

from ...engine.agent.writing_tools import ToolCaller, WritingTool
from ...engine.errors import RemitError
from ...engine.ledger.snapshot import Snapshot
from ...engine.ledger.transaction import Transaction
from ...engine.runs.agents import team
from ...engine.worker.context import Context
from . import tools
from .board import Board
from .caller import Caller
from .reading.detail import read_detail
from .reading.listings import every_unclosed
from .reading.pages import PAGE_ROWS, Query
from .task_rows import in_scope
from .views import Check, TaskDetail, TaskLine

T = TypeVar("T")


def board_tools() -> list[WritingTool]:
    """The board's tools, for an agent that speaks as a member. They run no command, so they verify no task."""
    offered = {name: each for name, each in tools.TOOLS.items() if each is not tools.Verify}
    return [_OnBoard(name, each) for name, each in (offered | {"task_open": tools.OpenPlain}).items()]


def lead_tools() -> list[WritingTool]:
    """`task_child_send` and `task_child_stop`, which reach only the members that the agent's `Brief` leads."""
    return [_OnMember("task_child_send", Send), _OnMember("task_child_stop", Stop)]


async def team_tasks(ctx: Context[Any]) -> list[TaskDetail]:
    """Every task on the board of the run's team, oldest first."""

    def look(snapshot: Snapshot) -> list[TaskDetail]:
        if (scope := _scope_of(ctx, snapshot)) is None:
            return []
        ids = sorted(snapshot.column(in_scope, scope))
        return [read_detail(snapshot, scope, id, Query("summary", id, PAGE_ROWS)) for id in ids]

    return await ctx.team.read(look)


async def unclosed_team_tasks(ctx: Context[Any]) -> list[TaskLine]:
    """Those that are not closed, oldest first, in one read and without their records."""

    def look(snapshot: Snapshot) -> list[TaskLine]:
        scope = _scope_of(ctx, snapshot)
        return every_unclosed(snapshot, scope)[::-1] if scope else []

    return await ctx.team.read(look)


def _scope_of(ctx: Context[Any], snapshot: Snapshot) -> str | None:
    return next((row.scope for row in team.roster(snapshot, ctx.team.head(snapshot).number)), None)


def caller_of(by: ToolCaller) -> Caller:
    """All of a team share its scope. A member leads the board if it leads others, and nobody leads it."""
    member, rows = by.member, team.roster(by.tx, by.member.run)
    caller = Caller.in_tree(member.name, {row.name: row.lead or member.scope for row in rows} | {member.scope: None})
    return replace(caller, lead=member.lead is None and any(row.lead == member.name for row in rows))


class Stop(tools.Arguments):
    """Stop one of your own members for good, at its next step. Its tasks stay as they are: cancel them, or submit and
    reject them and give them to another."""

    child_id: str = Field(description="The member's name.")


class Send(Stop):
    """Mail one of your own members, which reads the letter before its next step. This does not wait for a reply."""

    text: str


class _Declared(WritingTool):
    def __init__(self, name: str, arguments: type[tools.Arguments]) -> None:
        self.name = name
        self.description = tools.description_of(arguments)
        self._arguments = arguments

    @cached_property
    def schema(self) -> dict[str, Any]:  # pyright: ignore[reportIncompatibleVariableOverride]
        return tools.schema_of(self._arguments)

    def parsed(self, given: Mapping[str, Any]) -> Any:
        return tools.parsed(self._arguments, self.name, given)


class _OnBoard(_Declared):
    def apply(self, by: ToolCaller, given: Mapping[str, Any]) -> Any:
        arguments, caller = self.parsed(given), caller_of(by)
        if caller.lead and isinstance(arguments, tools.Claim) and arguments.child_id:
            _require_able(by, arguments.child_id)
        call = arguments.call(_InCommit(by.tx, caller))
        try:
            call.send(None)
        except StopIteration as done:
            return done.value
        call.close()
        raise RuntimeError(f"`{self.name}` waited for something inside a commit")


def _require_able(by: ToolCaller, name: str) -> None:
    """A task that is given to anyone else would never be worked on."""
    able = [row.name for row in team.roster(by.tx, by.member.run) if not row.stopped]
    if name not in able:
        raise RemitError("E_NOT_FOUND", f"No member {name!r:.80} can take a task.", f"Name one of {', '.join(able)}.")


class _OnMember(_Declared):
    def apply(self, by: ToolCaller, given: Mapping[str, Any]) -> Any:
        call: Stop = self.parsed(given)
        own = [row.name for row in team.roster(by.tx, by.member.run) if row.lead == by.member.name]
        if call.child_id not in own:
            hint = f"Yours are {', '.join(own)}." if own else "You lead none."
            raise RemitError("E_CHILD_NOT_OWN", f"{call.child_id!r:.80} is not one of your members.", hint)
        if isinstance(call, Send):
            return by.post(call.child_id, call.text)
        member = team.locked(by.tx, by.member.run, [call.child_id])[call.child_id]
        if not (already := bool(member.stopped)):
            member.stopped = True
            team.save(by.tx, member)
            by.draft.emit_node("member.stopped", member=member.name, by=by.member.name)
        return {"stopped": member.name, "already": already}


class _InCommit(Board):
    """A board whose calls never suspend: each reads and writes in a transaction that is already open."""

    def __init__(self, tx: Transaction, caller: Caller) -> None:
        self.caller = caller
        self._tx = tx

    async def _read(self, look: Callable[[Snapshot], T]) -> T:
        self._tx.exclude_others()  # On PostgreSQL, each statement would otherwise see another moment.
        return look(self._tx)

    async def _commit(self, apply: Callable[[Transaction], T], *, starting_work: bool = False) -> T:
        return apply(self._tx)

    async def _survey(self, check: Check) -> None:
        """The writer reads no files, so a member cannot accept a task on its receipt."""
