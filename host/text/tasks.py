"""Lay out owned tasks for a person."""

from collections.abc import Sequence

from ...owner import StageState, TaskEvent, TaskState
from ..host import Host
from .effects import effect_detail
from .inert import one_line
from .runs import brief, columns


def task_standing(state: TaskState) -> str:
    if state.status in ("accepted", "cancelled"):
        return f"{state.status}, with a late blocker" if state.reason == "blocker" else state.status
    if state.reason in ("paused", "blocked"):
        return state.reason
    return {None: "going on", "wait": "waiting", "blocker": "blocked"}.get(state.reason, f"waiting for {state.reason}")


def task_listing(states: Sequence[TaskState]) -> list[str]:
    def row(state: TaskState) -> tuple[str, ...]:
        done = sum(stage.status == "accepted" for stage in state.stages)
        return str(state.id), task_standing(state), f"{done}/{len(state.stages)}", one_line(state.title)

    return columns([("TASK", "STATUS", "STAGES", "TITLE"), *map(row, states)]) if states else ["No tasks."]


async def task_report(host: Host, state: TaskState) -> list[str]:
    """The plan, each acceptance item with its evidence or what it lacks, and the next move."""
    lines = [f"Task {state.id} is {task_standing(state)}: {one_line(state.title)}"]
    stages = [(f"  {n}", s.name, s.status, s.run_id or "", _notes(s)) for n, s in enumerate(state.stages, 1)]
    lines += ["", "Plan", *(columns(stages) or ["  (empty)"])]
    items = [
        (
            "  proved" if item.proved else "  unproved",
            one_line(item.text),
            item.lacks or ", ".join(f"#{each.fact} {each.stage}.{each.node}" for each in item.evidence),
        )
        for item in state.acceptance
    ]
    lines += ["", "Acceptance", *columns(items)] if items else []
    stage = state.current
    if stage and state.reason == "confirmation":
        lines += ["", f"Stage {stage.name} would start with {brief(stage.input, 2000)}"]
    if stage and stage.run_id and state.reason in ("approval", "outcome"):
        run = await (await host.run(stage.run_id)).state(brief=True)
        lines += ["", *effect_detail(await host.effects.get(run.effect_id))] if run.effect_id else []
    if state.error and state.reason != "approval":
        lines += ["", f"{state.error.code}: {one_line(state.error.message)}"]
    if state.refusal and state.reason == "blocked" and one_line(state.refusal.message) not in lines[-1]:
        lines.append(f"Its owner's last decision was refused: {one_line(state.refusal.message)}")
    if state.status == "accepted":
        lines += ["", f"Result: {brief(state.result, 2000)}"]
    return [*lines, f"Next: {state.next}"] if state.next else lines


def task_progress_line(event: TaskEvent) -> str | None:
    what = {"workflow.repair.accepted": "repaired"}.get(event.kind, event.kind.partition(".")[2])
    if what not in ("started", "accepted", "rejected", "repaired", "retried", "confirmed", "revised", "refused"):
        return None
    subject = f"stage {event.data['stage']}" if "stage" in event.data else event.kind.partition(".")[0]
    why = event.data.get("message") or event.data.get("reason")
    return f"{event.at.astimezone():%H:%M:%S} {subject} {what}{f': {one_line(why)}' if why else ''}"


def _notes(stage: StageState) -> str:
    counts = {"repair": stage.repairs, "retry": stage.retries}
    notes = [f"{n} {name}" if n == 1 else f"{n} {name.replace('y', 'ie')}s" for name, n in counts.items() if n]
    if stage.confirm:
        notes.append(f"confirmed by {one_line(stage.confirmed_by)}" if stage.confirmed_by else "needs confirmation")
    return ", ".join([*notes, *([one_line(stage.failure.message)[:100]] if stage.failure else [])])
