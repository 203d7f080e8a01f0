"""Ask an owner workflow for a decision. Each review is a run, and their number is bounded."""

from collections.abc import Callable
from functools import partial

from ...engine.artifacts import Artifact, canonical
from ...engine.codec import codec_of
from ...engine.errors import RemitError
from ...engine.ledger.database import StorageFault
from ...engine.ledger.records import RunRow
from ...engine.outcomes import Problem
from ...engine.readback import Unfit
from ...engine.redaction import storable
from ...engine.runs import commands
from ...engine.runs.brood import shown_reason
from ...engine.runs.definitions import newest_definition
from ...engine.runs.starting import start_for_task
from .case import Case
from .decisions import Decision, Proposal
from .viewer import TaskViewer

REFUSALS_MAX = 3
"""In a row."""
DECISIONS_MAX = 20
"""With no stage accepted and no person's command between them."""


def consult(case: Case, admit: Callable[[Proposal, str], None]) -> RunRow | None:
    """The review under way, or None once it has had its effect."""
    dossier = case.dossier
    newest = case.tx.rows(newest_definition, dossier.owner)[0][0]
    if dossier.review is None:
        if dossier.refusals >= REFUSALS_MAX or dossier.decisions >= DECISIONS_MAX:
            return _give_up(case)
        _begin(case, newest)
    run = case.tx.run(dossier.review or 0)
    if run.status == "succeeded":
        dossier.review = None
        _collect(case, run, admit)
    elif run.reason == "version" and run.digest != newest:
        drop(case, cleanup=False)
    elif run.ended_ms is not None or shown_reason(run) == "recovery":
        problem = run.problem or run.failure
        cause = Problem.parse(problem).message if problem else "it was cancelled"
        drop(case)
        case.block("E_OWNER_FAILED", f"The owner `{dossier.owner}` gave no decision in run {run.id}: {cause}")
    else:
        return run
    return None


def drop(case: Case, *, cleanup: bool = True) -> None:
    dossier = case.dossier
    if dossier.review:
        case.command(dossier.review, partial(commands.supersede, by="dispatcher", cleanup=cleanup))
        dossier.retiring.append(dossier.review)
        dossier.review = None


def _begin(case: Case, digest: str) -> None:
    dossier = case.dossier
    case.emit("task.review", owner=dossier.owner)
    view = TaskViewer(case.tx, case.held, case.row, dossier).view()
    input = case.tx.store(Artifact.of(canonical(view.model_dump(mode="json"))))
    dossier.review = start_for_task(case.tx, case.held, case.id, digest, input).number
    dossier.review_revision, dossier.decisions = case.row.revision, dossier.decisions + 1


def _collect(case: Case, run: RunRow, admit: Callable[[Proposal, str], None]) -> None:
    dossier, kind = case.dossier, None
    try:
        if dossier.review_revision != case.row.revision:
            raise stale(dossier.review_revision, case.row.revision)
        decision: Proposal = codec_of(Decision).decode(case.tx.artifact(run.result).body if run.result else b"null")
        kind = decision.kind
        admit(decision, dossier.owner)
    except StorageFault:
        raise
    except (RemitError, Unfit) as error:
        if isinstance(error, RemitError):
            dossier.refusal = Problem(error.code, storable(f"{error.message} {error.hint}"))
        else:
            dossier.refusal = Problem("E_DECISION_REFUSED", storable(f"The result is not a decision: {error}."))
        dossier.refusals += dossier.refusal.code != "E_STALE"
        case.emit("decision.refused", decision=kind, code=dossier.refusal.code, message=dossier.refusal.message)


def stale(seen: int, revision: int) -> RemitError:
    message = f"It rests on revision {seen} of the task, which is now at {revision}."
    return RemitError("E_STALE", message, "Read the task again.")


def _give_up(case: Case) -> None:
    dossier = case.dossier
    what = f"made {DECISIONS_MAX} decisions without getting a stage accepted."
    if dossier.refusal and dossier.refusals >= REFUSALS_MAX:
        what = f"had {REFUSALS_MAX} decisions refused in a row. The last: {dossier.refusal.message}"
    case.block("E_OWNER_STUCK", f"The owner `{dossier.owner}` {what}", f"task decide {case.id}")
