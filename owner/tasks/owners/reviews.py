"""Ask an owner workflow for a decision. Each review is a run, and their number is bounded."""

from functools import partial

from ....engine.artifacts import Artifact, canonical
from ....engine.codec import codec_of
from ....engine.errors import RemitError
from ....engine.ledger.database import StorageFault
from ....engine.ledger.records import RunRow
from ....engine.outcomes import Problem
from ....engine.readback import Unfit
from ....engine.redaction import storable
from ....engine.runs import commands
from ....engine.runs.children.fanout import shown_reason
from ....engine.runs.starting import start_for_task
from ....engine.runs.store import newest_definition
from ..draft import TaskDraft
from ..viewer import TaskViewer
from .admission import admit
from .decisions import Decision, Proposal

REFUSALS_MAX = 3
"""In a row."""
DECISIONS_MAX = 20
"""With no stage accepted and no person's command between them."""


def consult(task: TaskDraft) -> RunRow | None:
    """The review under way, or None once it has had its effect."""
    record = task.record
    newest = task.tx.rows(newest_definition, record.owner)[0][0]
    if record.review is None:
        if record.refusals >= REFUSALS_MAX or record.decisions >= DECISIONS_MAX:
            return _give_up(task)
        _begin(task, newest)
    run = task.tx.run(record.review or 0)
    if run.status == "succeeded":
        record.review = None
        _collect(task, run)
    elif run.reason == "version" and run.digest != newest:
        drop(task, cleanup=False)
    elif run.ended_ms is not None or shown_reason(run) == "recovery":
        problem = run.problem or run.failure
        cause = Problem.parse(problem).message if problem else "it was cancelled"
        drop(task)
        task.block("E_OWNER_FAILED", f"The owner `{record.owner}` gave no decision in run {run.id}: {cause}")
    else:
        return run
    return None


def drop(task: TaskDraft, *, cleanup: bool = True) -> None:
    record = task.record
    if record.review:
        task.command(record.review, partial(commands.supersede, by="dispatcher", cleanup=cleanup))
        record.retiring.append(record.review)
        record.review = None


def _begin(task: TaskDraft, digest: str) -> None:
    record = task.record
    task.emit("task.review", owner=record.owner)
    view = TaskViewer(task.tx, task.store, task.row, record).view()
    input = task.tx.store(Artifact.of(canonical(view.model_dump(mode="json"))))
    record.review = start_for_task(task.tx, task.store, task.id, digest, input).number
    record.review_revision, record.decisions = task.row.revision, record.decisions + 1


def _collect(task: TaskDraft, run: RunRow) -> None:
    record, kind = task.record, None
    try:
        if record.review_revision != task.row.revision:
            raise task.stale(record.review_revision)
        decision: Proposal = codec_of(Decision).decode(task.tx.artifact(run.result).body if run.result else b"null")
        kind = decision.kind
        admit(task, decision, record.owner)
    except StorageFault:
        raise
    except (RemitError, Unfit) as error:
        if isinstance(error, RemitError):
            record.refusal = Problem(error.code, storable(f"{error.message} {error.hint}"))
        else:
            record.refusal = Problem("E_DECISION_REFUSED", storable(f"The result is not a decision: {error}."))
        record.refusals += record.refusal.code != "E_STALE"
        task.emit("decision.refused", decision=kind, code=record.refusal.code, message=record.refusal.message)


def _give_up(task: TaskDraft) -> None:
    record = task.record
    what = f"made {DECISIONS_MAX} decisions without getting a stage accepted."
    if record.refusal and record.refusals >= REFUSALS_MAX:
        what = f"had {REFUSALS_MAX} decisions refused in a row. The last: {record.refusal.message}"
    task.block("E_OWNER_STUCK", f"The owner `{record.owner}` {what}", f"task decide {task.id}")
