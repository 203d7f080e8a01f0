"""Take a task as far as it goes without anyone's code, and say what it then waits for."""

from dataclasses import dataclass
from functools import partial

from ...engine.ledger.records import RunRow
from ...engine.ledger.snapshot import runs_by_number
from ...engine.outcomes import Problem
from ...engine.runs.brood import shown_reason
from ...engine.runs.starting import new_id, start_for_task
from ..given import NewFact
from . import minutes, resting, reviews
from .admission import admit, go_again
from .case import Case
from .dossier import MANUAL, RULES, Chore, StageRecord
from .rules import suggest


@dataclass(frozen=True)
class Standing:
    reason: str | None = None
    """Set if it waits for a person."""
    behind: int | None = None
    chore: Chore | None = None


def settle(case: Case) -> None:
    while (standing := _step(case)) is None:
        pass
    row, stage = case.row, None if case.row.closed else case.dossier.current
    stranded = row.reason == "version" and (row.chore, row.digest) == (standing.chore, stage and stage.digest)
    row.reason = "version" if stranded and standing.chore else standing.reason
    row.behind, row.chore = standing.behind, standing.chore
    row.at_rest = row.reason is not None or (row.closed and not standing.behind)
    row.workflow, row.digest = (stage.workflow, stage.digest) if stage else (None, None)
    is_news = resting.has_come_to_rest(case)
    case.save()
    if is_news:
        resting.tell(case)


def _step(case: Case) -> Standing | None:
    """None if the task has moved, and must be looked at again."""
    tx, dossier = case.tx, case.dossier
    dossier.retiring = [number for number in dossier.retiring if tx.run(number).ended_ms is None]
    if dossier.retiring:
        return _behind(tx.run(dossier.retiring[0]))
    if case.row.closed or dossier.paused:
        return Standing(None if case.row.closed else "paused")
    stage = dossier.current
    if stage and stage.run and not _has_stopped(case, stage, run := tx.run(stage.run)):
        return Standing("confirmation") if stage.unconfirmed and run.status == "paused" else _behind(run)
    if minutes.standings(tx, case.row.scope, case.id, dossier).objections:
        return Standing("blocker")
    if dossier.halt:
        return Standing(dossier.halt.reason)
    if stage and stage.stop and not stage.judged:
        return Standing(chore="judge")
    if dossier.admitted:
        return Standing(chore=dossier.admitted)
    if stage and stage.digest and not stage.run:
        return Standing("confirmation") if stage.unconfirmed else _start(case, stage)
    if dossier.owner == MANUAL:
        return Standing("decision")
    if dossier.owner == RULES:
        return case.attempt(lambda case: admit(case, suggest(dossier), RULES))
    return (review := reviews.consult(case, partial(admit, case))) and _behind(review)


def _behind(run: RunRow) -> Standing:
    return Standing("paused" if run.status == "paused" else shown_reason(run) if run.for_person else None, run.number)


def _has_stopped(case: Case, stage: StageRecord, run: RunRow) -> bool:
    """Bring the stage's record up to its run, which a person may also have retried or upgraded."""
    stage.digest = run.digest
    if run.status == "paused":
        return False
    stopped = run.ended_ms is not None or shown_reason(run) == "recovery"
    stop = f"{run.generation} {run.status} {run.node} {run.attempts} {run.ended_ms}" if stopped else None
    if stage.stop and stop != stage.stop:
        go_again(case, stage, "Its run has been moved by a command.")
        case.emit("stage.resumed", stage)
    if stop and not stage.stop:
        stage.stop = stop
        if run.status != "succeeded":
            cancelled = Problem("E_CANCELLED", "Its run was cancelled.")
            stage.failure = cancelled if run.status == "cancelled" else Problem.parse(run.problem or run.failure or "")
            blocker = NewFact("blocker", f"{stage.failure.code}: {stage.failure.message}")
            stage.blockers += minutes.file(case, stage.id, [blocker])
        case.emit("stage.stopped", stage, status=run.status, code=stage.failure and stage.failure.code)
    return stopped


def _start(case: Case, stage: StageRecord) -> None:
    tx, machine = case.tx, None
    if case.held.plan(tx, stage.digest or "").local:  # It may read what an earlier stage left there.
        earlier = tx.runs(runs_by_number, [each.run for each in case.dossier.stages if each.run])
        machine = next((run.machine for run in sorted(earlier, key=lambda run: -run.number) if run.machine), None)
    starts = case.dossier.starts[stage.name] = case.dossier.starts.get(stage.name, 0) + 1
    id = new_id(case.dossier.seed, stage.name, stage.workflow, starts)
    run = start_for_task(tx, case.held, case.id, stage.digest or "", stage.input or "", machine, id)
    stage.run, stage.run_id = run.number, run.id
    minutes.claim(case, stage)
    case.emit("stage.started", stage, run_id=run.id)
