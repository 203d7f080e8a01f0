"""A handle on one run: wait for it, read it and command it."""

import asyncio
from collections.abc import AsyncIterator, Callable
from functools import partial
from typing import TYPE_CHECKING, Any, Generic, Unpack, overload

from typing_extensions import TypeVar

from ..artifacts import parse
from ..budget import Budget
from ..codec import codec_of
from ..definition.node import Node
from ..definition.plan import RESULT, Plan
from ..definition.workflow import Workflow
from ..errors import RemitError, bad_input
from ..ledger.ledger import Ledger
from ..ledger.records import RunRow
from ..ledger.snapshot import Snapshot
from ..ledger.transaction import Transaction
from ..ledger.watchers import Watch
from ..limits import checked_label
from ..log import logger
from . import commands, signals
from .agents import agent_commands
from .agents.conversation import Conversation
from .audit import Audit, actor, once
from .caller_input import checked, checked_by_schema
from .children.fanout import shown_reason
from .children.relatives import require_free, require_unawaited
from .draft import Draft
from .fork import fork
from .leftovers import end_leftovers
from .pinning import unpin
from .pruned_keys import Pruned
from .reading.events import Stretch, run_events
from .reading.state import Event, Message, RunBlocked, RunCancelled, RunFailed, RunState, Upgrade
from .reading.viewer import Viewer
from .store import RunStore
from .versions.upgrade import check_fit, damaged_outputs, to_be_reused, upgrade

if TYPE_CHECKING:
    from .reading.team_view import Letter, Member, Team

Out = TypeVar("Out", default=Any)
T = TypeVar("T")


class Run(Generic[Out]):
    """Each command is on disk when it returns, and gives the state that it left."""

    def __init__(self, ledger: Ledger, store: RunStore, row: RunRow) -> None:
        self.id = row.id
        self.workflow = row.workflow
        self.number = row.number
        self.root = row.root or row.number
        self.pruned = row if isinstance(row, Pruned) else None
        """Set by `start_many` if its key's run had been pruned. Nothing was started, and each call is `E_PRUNED`."""
        self._ledger = ledger
        self._store = store

    def __repr__(self) -> str:
        return f"<Run {self.id} of {self.workflow}>"

    async def result(self, timeout: float | None = None) -> Out:
        """The typed result. Raises `RunFailed`, `RunCancelled`, `RunBlocked`, or `TimeoutError` if it is not there."""
        async with asyncio.timeout(timeout):
            watch = Watch[RunRow](self.number, _is_worth_telling)
            run = await self._ledger.wait(watch, self._ledger.writer.run_watchers)
            if not _is_over(run):
                state = await self._view(run, brief=True)
                waits = state.reason or state.status
                logger(run=self.id, workflow=self.workflow).info("the run is waiting", waits=waits, next=state.next)
                run = await self._wait(_is_over)
        if run.status != "succeeded":
            stop = {"failed": RunFailed, "cancelled": RunCancelled}.get(run.status, RunBlocked)
            raise stop(await self._view(run))
        body = watch.artifacts.get(run.result or "") or await self._body(run.result)
        workflow = self._store.definitions.workflows.get(run.digest)
        return workflow.read_result(body) if workflow else parse(body)

    async def settled(self, timeout: float | None = None) -> RunState:
        """The run's state once it has ended, is paused, or waits for someone outside."""
        async with asyncio.timeout(timeout):
            return await self._view(await self._wait(is_at_rest))

    async def state(self, *, brief: bool = False) -> RunState:
        """`brief` leaves out values over 16 KiB, as a listing does."""
        return await self._ledger.read(lambda snapshot: self._state(snapshot, snapshot.run(self.number), brief))

    @overload
    async def output(self, node: Node[T]) -> T: ...
    @overload
    async def output(self, node: str) -> Any: ...
    async def output(self, node: Node[Any] | str) -> Any:
        """A node's output in the current generation, or None if it has given none."""
        id = node if isinstance(node, str) else node.id

        def look(snapshot: Snapshot) -> tuple[str, bytes | None]:
            run = snapshot.run(self.number)
            self._require_node(self._store.plan(snapshot, run.digest), id)
            step = snapshot.steps([run])[run.number].get(id)
            return run.digest, snapshot.artifact(step.output).body if step and step.finished and step.output else None

        digest, body = await self._ledger.read(look)
        workflow = self._store.definitions.workflows.get(digest)
        typed = node if isinstance(node, Node) else workflow and workflow.nodes[id]
        return body and (typed.output.decode(body) if typed else parse(body))

    async def conversation(self, node: Node[Any] | str | None = None, *, member: str | None = None) -> list[Message]:
        """What was said at one agent node, or at each in turn, in the current generation; or to and by a member."""
        if member is not None:
            return await self._team().conversation(member)
        wanted = node.id if isinstance(node, Node) else node

        def look(snapshot: Snapshot) -> list[Message]:
            plan = self._store.plan(snapshot, (run := snapshot.run(self.number)).digest)
            ids = [self._require_node(plan, wanted)] if wanted else [n.id for n in plan.nodes if n.kind == "agent"]
            return [message for id in ids for message in Conversation.load(snapshot, run, id).messages(id)]

        return await self._ledger.read(look)

    async def members(self) -> "list[Member]":
        """Those of its team and, for a root run, of every team beneath it."""
        return await self._team().members()

    async def letters(self, to: str | None = None) -> "list[Letter]":
        """The mail of those members, oldest first."""
        return await self._team().letters(to)

    async def post(self, member: str, text: str, **audit: Unpack[Audit]) -> "Letter":
        """Mail a member of its team, which reads the letter before its next model request."""
        from .agents.person_mail import post

        return await post(self._ledger, self._store, self.number, member, text, audit)

    async def reply(self, letter: "Letter", timeout: float | None = None) -> Any:
        """Wait for the first thing that the letter's recipient submits after reading it."""
        from .agents.person_mail import reply

        async with asyncio.timeout(timeout):
            return await reply(self._ledger, self._store, self.number, letter)

    async def events(self, *, after: int = 0, follow: bool = True) -> AsyncIterator[Event]:
        """Past events, then live ones until the run ends. `after` is the `seq` of the last one seen."""

        def look(snapshot: Snapshot) -> tuple[RunRow, Stretch[Event]]:
            return (run := snapshot.run(self.number)), run_events(snapshot, run, after)

        while True:
            run, (found, after, has_more) = await self._ledger.read(look)
            for event in found:
                yield event
            if not has_more:
                if run.ended_ms is not None or not follow:
                    return
                await self._wait(lambda now, seen=run.revision: now.revision > seen)

    async def pause(self, **audit: Unpack[Audit]) -> RunState:
        """Start no further node. The one in flight finishes."""
        return await self._command(["pause"], commands.pause, audit)

    async def resume(self, **audit: Unpack[Audit]) -> RunState:
        def change(tx: Transaction, draft: Draft, by: str) -> None:
            if not draft.run.superseded:
                commands.require_no_task(draft, "resumed")
            require_free(tx, draft.run, "resumed")
            commands.resume(draft, by)

        return await self._transact(["resume"], change, audit)

    async def cancel(self, *, cleanup: bool = True, **audit: Unpack[Audit]) -> RunState:
        """Stop the node in flight, run the clean-up nodes unless told not to, and end as `cancelled`."""
        leftovers = await end_leftovers((await self._ledger.read(self._draft)).run)
        dead = [tree.mark for tree, state in leftovers if state == "dead"]
        return await self._command(["cancel", cleanup], partial(commands.cancel, cleanup=cleanup, dead=dead), audit)

    async def retry(self, **audit: Unpack[Audit]) -> RunState:
        """Go on from the node that stopped, or from the first if clean-up nodes have run."""
        draft = await self._ledger.read(self._draft)
        for tree, state in await end_leftovers(draft.run):
            if state == "alive":
                raise RemitError("E_UNDRAINED", f"{tree} is still running.", "End it, then retry the run.")
        damaged = await self._ledger.read(partial(damaged_outputs, draft))

        def change(tx: Transaction, draft: Draft, by: str) -> None:
            if draft.run.ended_ms:
                commands.require_no_task(draft, "retried")
                require_free(tx, draft.run, "retried")
            commands.retry(draft, by, damaged)

        return await self._transact(["retry"], change, audit)

    async def change_input(self, value: object, **audit: Unpack[Audit]) -> RunState:
        """Replace the whole input, and start a new generation from the first node once the one in flight is drained."""
        plan = await self._ledger.read(lambda snapshot: self._draft(snapshot).coming_plan())
        workflow = self._store.definitions.workflows.get(plan.digest)
        what = f"The input of `{self.workflow}`"
        artifact = (
            checked(what, workflow.input, value) if workflow else checked_by_schema(what, plan.input_schema, value)
        )

        def change(draft: Draft, by: str) -> None:
            commands.require_no_task(draft, "given a new input")
            commands.change_input(draft, by, artifact, unchecked=workflow is None)

        return await self._command(["change_input", artifact.ref], change, audit)

    async def unpin(self, **audit: Unpack[Audit]) -> RunState:
        """Let any machine go on with it, without the files of the one that it has used."""
        return await self._transact(["unpin"], partial(unpin, store=self._store), audit)

    async def signal(self, name: str, value: object = None, key: str | None = None, **audit: Unpack[Audit]) -> RunState:
        """It is kept until the run reaches the node of that name. One with a `key` that has been used is dropped."""
        key = None if key is None else checked_label("a key", key)
        plan = await self._ledger.read(lambda snapshot: self._draft(snapshot).coming_plan())
        node, what = signals.node_for(plan, self.id, name), f"The signal `{name}`"
        workflow = self._store.definitions.workflows.get(plan.digest)
        codec = workflow and getattr(workflow.nodes[name].executor, "payload", None)
        payload = checked(what, codec, value) if codec else checked_by_schema(what, node.output_schema or {}, value)
        change = partial(signals.send, name=name, payload=payload, key=key)
        return await self._transact(["signal", name, payload.ref, key], change, audit)

    async def fork(
        self, at: Node[Any] | str | None = None, *, key: str | None = None, by: str | None = None
    ) -> "Run[Out]":
        """Start a new run with this one's input, and its outputs up to the node `at`. This one is left as it is.

        The two share their effect history, so the fork repeats no action unasked. A `key` always gives the same fork.
        """
        key, who = None if key is None else checked_label("a key", key), actor({"by": by})

        def apply(tx: Transaction) -> RunRow:
            plan = self._store.plan(tx, tx.run(self.number).digest)
            node = None if at is None else self._require_node(plan, at.id if isinstance(at, Node) else at)
            return fork(tx, self._store, self.number, node, key, who)

        return Run(self._ledger, self._store, await self._ledger.write(apply, [self.number]))

    async def answer(self, value: object, *, revision: int | None = None, **audit: Unpack[Audit]) -> RunState:
        """Answer its agent's question, which goes on in the same conversation. `revision` is that of the state read."""
        if (answer := checked("The answer", codec_of(Any), value)).body in (b"null", b'""'):
            raise bad_input("The answer is empty.", "Give text or JSON data.")
        change = partial(agent_commands.answer, value=answer, revision=revision)
        return await self._transact(["answer", answer.ref, revision], change, audit)

    async def top_up(
        self,
        steps: int | None = None,
        tokens: int | None = None,
        seconds: float | None = None,
        *,
        revision: int | None = None,
        **audit: Unpack[Audit],
    ) -> RunState:
        """Grant more to a run that waits for `budget`: these amounts or, with none, what ran out once more."""
        more = Budget(steps, tokens, seconds)
        change = partial(agent_commands.top_up, store=self._store, more=more, revision=revision)
        return await self._transact(["top_up", more, revision], change, audit)

    async def upgrade(
        self,
        workflow: Workflow,
        keep: bool = False,
        *,
        input: object = ...,
        dry_run: bool = False,
        **audit: Unpack[Audit],
    ) -> Upgrade:
        """Move to another definition and go on. A finished node stands if its code and its inputs are unchanged.

        `keep` lets edited nodes' outputs stand too. `input` replaces an input that the new definition would refuse.
        """
        if (workflow := self._store.definitions.know(workflow)).id != self.workflow:
            raise bad_input(f"Run {self.id} cannot move to `{workflow.id}`.", f"Give a version of `{self.workflow}`.")
        artifact = None if input is ... else checked(f"The input of `{self.workflow}`", workflow.input, input)
        change = partial(upgrade, by=actor(audit), plan=workflow.plan, keep=keep, input=artifact)
        if artifact is None:
            stored = await self._ledger.read(lambda snapshot: to_be_reused(snapshot, self._draft(snapshot), keep))
            check_fit(self.id, workflow, stored)
        await self._ledger.read(lambda snapshot: require_unawaited(snapshot, snapshot.run(self.number)))
        if dry_run:
            return await self._ledger.read(lambda snapshot: change(self._draft(snapshot)))

        def apply(tx: Transaction) -> Upgrade:
            report = change(draft := self._draft(tx))
            self._store.definitions.hold(workflow, ledger=tx)
            self._store.register(tx)
            self._store.save(tx, draft)
            return report

        content = ["upgrade", workflow.digest, keep, artifact and artifact.ref, self.id]
        return await self._ledger.write(once(audit, content, Upgrade, apply), [self.number])

    async def _command(self, content: list[object], change: Callable[[Draft, str], None], audit: Audit) -> RunState:
        return await self._transact(content, lambda _, draft, by: change(draft, by), audit)

    async def _transact(
        self, content: list[object], change: Callable[[Transaction, Draft, str], None], audit: Audit
    ) -> RunState:
        by = actor(audit)

        def apply(tx: Transaction) -> RunState:
            change(tx, draft := self._draft(tx), by)
            self._store.save(tx, draft)
            return self._state(tx, draft.run, brief=True)

        return await self._ledger.write(once(audit, [*content, self.id], RunState, apply), [self.number])

    def _team(self) -> "Team":
        from .reading.team_view import Team

        return Team(self._ledger.read, self._store, self.number, family=True)

    def _require_node(self, plan: Plan, id: str) -> str:
        if id not in (ids := [each for each in plan.positions if each != RESULT]):
            raise RemitError("E_NOT_FOUND", f"Run {self.id} has no node {id!r}.", f"It has {', '.join(ids)}.")
        return id

    def _draft(self, snapshot: Snapshot) -> Draft:
        return self._store.current(snapshot, self.number)

    async def _wait(self, wanted: Callable[[RunRow], bool]) -> RunRow:
        return await self._ledger.wait(Watch(self.number, wanted), self._ledger.writer.run_watchers)

    async def _body(self, ref: str | None) -> bytes:
        return (await self._ledger.read(lambda snapshot: snapshot.artifact(ref))).body if ref else b"null"

    async def _view(self, run: RunRow, brief: bool = False) -> RunState:
        return await self._ledger.read(lambda snapshot: self._state(snapshot, run, brief))

    def _state(self, snapshot: Snapshot, run: RunRow, brief: bool = False) -> RunState:
        return Viewer(snapshot, self._store, brief=brief).states([run])[0]


def _is_over(run: RunRow) -> bool:
    """Approvals, questions, signals and resources are normal parts of a run, so `result` waits through them."""
    usual = ("approval", "input", "signal", "resource", "children")
    return run.ended_ms is not None or (run.status == "waiting" and run.for_person and shown_reason(run) not in usual)


def _is_worth_telling(run: RunRow) -> bool:
    return is_at_rest(run) or run.reason not in (None, "children", "timer", "limit")


def is_at_rest(run: RunRow) -> bool:
    return run.status == "paused" or run.for_person or run.ended_ms is not None
