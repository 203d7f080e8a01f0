"""The list of runs, a run's page, and the parts of that page which load when they are opened."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime
from typing import Annotated, NamedTuple, get_args

import sqlalchemy as sa
from fastapi import Query, Response

from ....delivery import records
from ....engine import Event, NodeState, Page, RemitError, Run, RunState
from ....engine.artifacts import CorruptArtifact, parse
from ....engine.definition.plan import RESULT
from ....engine.ledger.records import RunRow, Status
from ....engine.ledger.schema import events
from ....engine.ledger.snapshot import Snapshot
from ....engine.ledger.sql import Param, Statement
from ....engine.outcomes import Problem, Reason
from ....engine.runs.agents.conversation import Conversation
from ....engine.runs.children.fanout import shown_reason
from ....engine.runs.children.relatives import holding_up
from ....engine.runs.reading.events import EVENT, run_events, selected
from ....engine.runs.reading.lookup import find_run, list_rows, workflow_ids
from ....engine.runs.reading.viewer import Viewer, moment
from ....engine.runs.store import RunStore
from ....owner.board.task_rows import find_task
from ...inbox import with_needs
from ..api.events import After
from ..guarded_route import router
from ..site import Call
from .charts import node_bars
from .pages import ROWS
from .rendering import page

CHILDREN = 10
EVENTS = 200

Generation = Annotated[int | None, Query(ge=1, le=2**31 - 1)]

routes = router("/runs")


class Line(NamedTuple):
    """A run in a list. It is made from the run's row alone, whatever the size of its values."""

    run: RunRow
    standing: str
    at: str
    started_at: datetime
    total_ms: int


@routes.get("")
async def runs(
    call: Call,
    search: str = "",
    workflow: str = "",
    status: str = "",
    reason: str = "",
    parent: str = "",
    cursor: str | None = None,
) -> Response:
    given = {"search": search.strip(), "workflow": workflow, "status": status, "reason": reason, "parent": parent}
    filters = {name: value or None for name, value in given.items()}

    def look(snapshot: Snapshot) -> tuple[Page[Line], list[str]]:
        return _lines(snapshot, call.host.store, filters, ROWS, cursor), sorted(snapshot.column(workflow_ids))

    lines, workflows = await call.read(look)
    choices = {"workflow": workflows, "status": get_args(Status), "reason": get_args(Reason)}
    return page(call, "runs", lines=lines, filters=filters, choices=choices)


@routes.get("/{id}")
async def run(call: Call, id: str, generation: Generation = None) -> Response:
    store = call.host.store

    def look(snapshot: Snapshot) -> tuple[RunRow, dict[str, object]]:
        row = find_run(snapshot, id, None, None)
        waiter, plan = holding_up(snapshot, row), store.plan(snapshot, row.digest)
        own, *behind = with_needs(snapshot, store, [row] if waiter is row else [row, waiter])
        shown = own.run if generation in (None, row.generation) else _state_in(snapshot, store, row, generation)[1]
        return row, {
            "run": own.run,
            "held": behind[0] if behind else own,
            "shown": shown,
            "bars": node_bars(shown.nodes),
            "generations": [each for each in _turns(snapshot, row) if each.kind != "run.upgraded"]
            if row.generation > 1
            else [],
            "children": _lines(snapshot, store, {"parent": row.id}, CHILDREN, None) if plan.has_children else [],
            "task_status": row.task and find_task(snapshot, None, row.task).status,
        }

    row, found = await call.read(look)
    team: dict[str, object]
    try:
        team = {"members": await Run(await call.host.ledger(), store, row).members(), "team_damage": None}
    except CorruptArtifact as error:
        team = {"members": [], "team_damage": error}
    return page(call, "run", **found, **team)


@routes.get("/{id}/members/{member}")
async def member(call: Call, id: str, member: str) -> Response:
    return page(call, "conversation", messages=await (await call.host.run(id)).conversation(member=member))


@routes.get("/{id}/letters")
async def letters(call: Call, id: str) -> Response:
    return page(call, "letters", letters=await (await call.host.run(id)).letters())


@routes.get("/{id}/nodes/{node}")
async def node(call: Call, id: str, node: str, generation: Generation = None) -> Response:
    def look(snapshot: Snapshot) -> dict[str, object]:
        row, state = _state_in(snapshot, call.host.store, find_run(snapshot, id, None, None), generation)
        made = [
            each
            for each in records.of_run(snapshot, row.number)
            if (each.generation, each.node) == (row.generation, node)
        ]
        told = selected(snapshot, row, _of_node, row.generation, _node_of(state, node).id)[::-1]
        return {
            "run": state,
            "node": _node_of(state, node),
            "effects": made,
            "events": told,
            "refs": _evidence_refs(snapshot, row, node),
        }

    return page(call, "node", **await call.read(look))


@routes.get("/{id}/nodes/{node}/conversation")
async def conversation(call: Call, id: str, node: str, generation: Generation = None) -> Response:
    def look(snapshot: Snapshot) -> object:
        row, state = _state_in(snapshot, call.host.store, find_run(snapshot, id, None, None), generation)
        return list(Conversation.load(snapshot, row, _node_of(state, node).id).messages(node))

    return page(call, "conversation", messages=await call.read(look))


@routes.get("/{id}/history")
async def history(call: Call, id: str, after: After = 0) -> Response:
    def look(snapshot: Snapshot) -> dict[str, object]:
        row = find_run(snapshot, id, None, None)
        return {"run": row, "stretch": run_events(snapshot, row, after, EVENTS)}

    return page(call, "history", **await call.read(look))


def _lines(
    snapshot: Snapshot, store: RunStore, filters: dict[str, str | None], limit: int, cursor: str | None
) -> Page[Line]:
    def line(run: RunRow) -> Line:
        at = store.plan(snapshot, run.digest).node(run.node).title if run.node not in (None, RESULT) else ""
        standing = f"waiting for {shown_reason(run)}" if run.status == "waiting" else run.status
        return Line(
            run, standing, at, moment(run.created_ms), max(0, (run.ended_ms or snapshot.now_ms) - run.created_ms)
        )

    rows = list_rows(snapshot, filters, limit, cursor)
    return Page(map(line, rows), rows.cursor)


def _state_in(snapshot: Snapshot, store: RunStore, run: RunRow, generation: int | None) -> tuple[RunRow, RunState]:
    """An earlier generation is shown as a run that has ended, with the input and the definition that it had."""
    if generation is not None and generation != run.generation:
        turns = _turns(snapshot, run)
        inputs = [each.data["input"] for each in turns if each.generation == generation and "input" in each.data]
        if not inputs:
            raise RemitError(
                "E_NOT_FOUND", f"Run {run.id} has no generation {generation}.", f"It has {run.generation}."
            )
        later = (each.data["was"] for each in turns if each.generation > generation and "was" in each.data)
        run = replace(run, generation=generation, input=inputs[0], digest=next(later, run.digest), node=None)
        run = replace(run, status="cancelled", ended_ms=snapshot.now_ms, problem=None, failure=None, barred=False)
    return run, Viewer(snapshot, store, brief=True).states([run])[0]


def _node_of(state: RunState, id: str) -> NodeState:
    for each in (each for each in state.nodes if each.id == id):
        return each
    raise RemitError("E_NOT_FOUND", f"Run {state.id} has no node {id!r:.140}.", "Go back to the run.")


def _evidence_refs(snapshot: Snapshot, run: RunRow, node: str) -> Sequence[str]:
    """Those of the node's error if it has one. A state has only the values, and not the large ones."""
    step = None if node == run.node else snapshot.steps([run])[run.number].get(node)
    if problem := run.problem if node == run.node else step and step.problem:
        return Problem.parse(problem).evidence
    return parse(step.evidence) if step and step.evidence else ()


def _turns(snapshot: Snapshot, run: RunRow) -> list[Event]:
    return selected(snapshot, run, _turning)


@Statement
def _turning(run: Param) -> sa.ClauseElement:
    kinds = events.c.kind.in_(["run.started", "run.generation", "run.upgraded"])
    return EVENT.where(events.c.run == run, kinds).order_by(events.c.seq)


@Statement
def _of_node(run: Param, generation: Param, node: Param) -> sa.ClauseElement:
    """The newest, without an agent's turns, which its conversation shows."""
    its = events.c.run == run, events.c.generation == generation, events.c.node == node
    turns = events.c.kind.in_(["agent.replied", "agent.called", "agent.corrected"])
    return EVENT.where(*its, ~turns).order_by(events.c.seq.desc()).limit(EVENTS)
