"""Lay out a run as a numbered timeline."""

from functools import partial

from rich.console import RenderableType
from rich.table import Column, Table
from rich.text import Text

from ...engine import NodeState, RunState
from ...engine.ledger.snapshot import Snapshot
from ...engine.runs.children.relatives import head_of
from ...engine.runs.reading.lookup import find_run
from ...engine.runs.reading.viewer import Viewer
from ..host import Host
from ..text.agents import member_lines, usage_lines
from ..text.effects import effect_detail
from ..text.inert import as_json, one_line
from ..text.runs import PARENT_KINDS, SUMMARY_CHARS_MAX, brief, duration, how_far, local, standing

_COLOURS = {"succeeded": "green", "failed": "red", "running": "cyan", "waiting": "yellow", "paused": "yellow"}
_RESULT_CHARS_MAX = 4000
_BUGS = "E_EXCEPTION", "E_INVALID_INPUT", "E_INVALID_OUTPUT"


def timeline(state: RunState) -> list[RenderableType]:
    about = [f"{state.workflow} version {state.version}"]
    about += [f"key {one_line(state.key)}"] if state.key else []
    about += [f"child of {state.parent_id}"] if state.parent_id else []
    about += [f"lane {one_line(state.lane)}"] if state.lane and not _is_in_schedules_lane(state) else []
    about += [f"on {one_line(state.machine)}"] if state.machine else []
    about += [f"generation {state.generation}"] if state.generation > 1 else []
    about += [f"{duration(state.total_ms)} in all, {duration(state.working_ms)} working"]
    heading = Text.assemble(f"Run {state.id} ", (standing(state), f"bold {_COLOURS.get(state.status, '')}"))
    table = Table(
        Column(justify="right", style="dim"),
        Column(no_wrap=True, max_width=40),
        Column(no_wrap=True),
        Column(no_wrap=True, ratio=1),
        Column(justify="right", no_wrap=True),
        box=None,
        show_header=False,
        pad_edge=False,
        expand=True,
    )
    for number, node in enumerate(state.nodes, 1):
        status = Text(node.status, _COLOURS.get(node.status, "dim"))
        table.add_row(
            str(number), Text(one_line(node.title)), status, Text(_summary(node) or _due(state, node)), _time(node)
        )
    return [heading, Text(", ".join(about), "dim"), table]


async def report(host: Host, state: RunState) -> list[RenderableType]:
    """The timeline, with the result or what went wrong, and the next move."""
    parts = timeline(state)
    parts += usage_lines(state)
    if any(node.kind in PARENT_KINDS for node in state.nodes) and await host.runs(parent=state.id, limit=1):
        parts.append(f"Children: remit runs --parent {state.id}{(await host.ledger()).location.option()}")
    may_have_team = any(node.kind in ("agent", *PARENT_KINDS) for node in state.nodes)
    if may_have_team and (members := await (await host.run(state.id)).members()):
        option = (await host.ledger()).location.option()
        parts += ["", *member_lines(members), f"Mail: remit show {state.id} --mail{option}"]
    if state.generation > 1:
        applied = await host.effects.list(run=state.id, state="applied")
        if earlier := [effect for effect in reversed(applied) if effect.generation != state.generation]:
            parts += ["", "Applied in earlier generations:"]
            parts += [f"  {each.id}  {each.adapter}  {brief(each.request)}" for each in earlier]
    if state.effect_id:
        parts += ["", *effect_detail(await host.effects.get(state.effect_id))]
    if state.question:
        parts += ["", f"Question: {one_line(state.question)}"]
    elif (error := state.error) and state.reason != "approval":
        parts += ["", *([error.traceback.rstrip(), ""] if error.traceback else [])]
        parts.append(f"{error.code}{f' in node `{error.node}`' if error.node else ''}: {error.message}")
        parts += [f"Evidence {number}: {brief(item)}" for number, item in enumerate(error.evidence, 1)]
    elif state.status == "succeeded":
        text = as_json(state.result, indent=2)
        if len(text) > _RESULT_CHARS_MAX:
            text = f"{text[:_RESULT_CHARS_MAX]}…\nThe rest is in artifact {(state.result_ref or '')[:12]}."
        parts += ["", f"Result: {text}"]
    if state.behind:
        parts.append(f"Behind: run {state.behind}{', which has the lane' * (state.reason == 'limit')}")
    if state.due_at and state.reason in ("retry", "timer", "signal", "children"):
        parts.append(f"{'Due' if state.reason in ('retry', 'timer') else 'Times out'}: {local(state.due_at)}")
    parts += [f"Next: {state.next}"] if state.next else []
    if _may_be_a_bug(state):
        upgrade = await (await host.ledger()).read(partial(_upgrade_command, host, state.id))
        parts += [f"After a fix to the code: {upgrade}"] if upgrade else []
    return parts


def _is_in_schedules_lane(state: RunState) -> bool:
    """Its key, which is the schedule and a time, then says as much."""
    return state.lane == f"schedule {(state.key or '').rpartition(' ')[0]}"


def _may_be_a_bug(state: RunState) -> bool:
    if state.status == "failed":
        return state.error is not None and state.error.code in _BUGS
    return state.reason == "recovery" and (state.next or "").startswith("remit retry")


def _upgrade_command(host: Host, id: str, snapshot: Snapshot) -> str | None:
    """A child moves with the run that waits for it, and a stage with its task."""
    head = head_of(snapshot, find_run(snapshot, id, None, None))
    if head.superseded:
        return None
    what = f"--task {head.task}" if head.task else head.id
    return Viewer(snapshot, host.store, brief=True).command(f"upgrade {{target}} {what}", head.workflow)


def _summary(node: NodeState) -> str:
    notes = [f"[{node.attempts} attempts]"] if node.attempts > 1 else []
    if node.kind in ("map", "loop") and node.progress:
        notes.append(f"[{how_far(node)}]")
    elif not node.error and node.status != "succeeded":
        notes.append(how_far(node))
    if node.error:
        notes.append(one_line(node.error.message)[:SUMMARY_CHARS_MAX])
    elif node.status == "succeeded" and node.output is not None:
        notes.append(brief(node.output))
    return " ".join(filter(None, notes))


def _due(state: RunState, node: NodeState) -> str:
    is_timed = node.status == "waiting" and node.kind in ("sleep", "signal")
    return f"until {local(state.due_at)}" if is_timed and state.due_at else ""


def _time(node: NodeState) -> str:
    if node.attempt_ms is not None:
        return f"{duration(node.attempt_ms)} so far"
    return duration(node.working_ms or 0) if node.attempts and node.status != "running" else ""
