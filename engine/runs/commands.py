"""What each command does to a run. One that finds an attempt in flight leaves a request for its worker."""

from collections.abc import Collection

from ..artifacts import Artifact
from ..errors import RemitError
from ..outcomes import Problem
from .children.fanout import Order, fanout_of, shown_reason
from .draft import Draft
from .transitions import drained, leave_node, proceed, start_over
from .versions.rebuild import rebuild


def pause(draft: Draft, by: str) -> None:
    require_open(draft, "paused")
    if not draft.run.paused:
        hold(draft, by)
        _obey(draft)


def hold(draft: Draft, by: str) -> None:
    """The run will be paused when it next moves, even if it has ended and is revived."""
    if not draft.run.paused:
        draft.run.paused = True
        draft.emit("run.paused", by=by)
        draft.orders.append(Order("pause"))


def resume(draft: Draft, by: str) -> None:
    require_open(draft, "resumed")
    if draft.run.paused:
        draft.run.paused = False
        draft.emit("run.resumed", by=by)
        draft.orders.append(Order("resume"))
        _obey(draft)


def cancel(draft: Draft, by: str, cleanup: bool, dead: Collection[str]) -> None:
    """`dead` holds the marks of leftover processes that have been proved dead."""
    run = draft.run
    if run.status == "cancelled":
        return
    require_open(draft, "cancelled")
    run.cancel = (run.cancel or "with cleanup") if cleanup else "without cleanup"
    draft.emit("run.cancelling", by=by, cleanup=cleanup)
    drained(draft, dead)
    if run.ended_ms is None:
        _obey(draft)


def change_input(draft: Draft, by: str, input: Artifact, unchecked: bool = False) -> None:
    run = draft.run
    require_open(draft, "given a new input")
    if run.ending or run.cancel:
        raise RemitError("E_RUN_ENDED", f"Run {run.id} is ending: only its clean-up is left.", "Start a new run.")
    run.next_input, run.next_unchecked = draft.store(input), unchecked
    draft.emit("run.input_changed", by=by, input=input.ref)
    _obey(draft)


def retry(draft: Draft, by: str, damaged: Collection[str]) -> None:
    """`damaged` names the nodes whose stored outputs cannot be read."""
    run = draft.run
    if run.status != "failed":
        require_open(draft, "retried")
        if run.reason == "children" and fanout_of(run).blocked and shown_reason(run) in ("children", "recovery"):
            draft.orders.append(Order("retry"))
        elif run.worker or run.reason not in ("retry", "recovery", "drain"):
            hint = f"Resume it: remit resume {run.id}" if run.paused else f"See what moves it: remit show {run.id}"
            raise RemitError("E_STATUS", f"Run {run.id} is {describe(draft)}: nothing in it needs a retry.", hint)
    draft.emit("run.retried", by=by)
    if run.status == "failed":
        _revive(draft)
    elif run.reason != "retry":
        run.retries = run.interruptions = 0
    afresh = run.reason != "children" and run.problem is not None and Problem.parse(run.problem).afresh
    draft.stop_waiting()
    run.processes = None
    if afresh or (damaged and not run.ending):
        leave_node(draft, "pending")
        rebuild(draft, draft.plan, "retry", discard=damaged, afresh=afresh)
    proceed(draft)


def upgrade(draft: Draft, by: str, digest: str, keep: bool, input: Artifact | None) -> None:
    run = draft.run
    if run.status != "failed":
        require_open(draft, "upgraded")
    if digest == run.digest and not (
        input or run.next_digest or run.status == "failed" or shown_reason(run) == "recovery"
    ):
        return
    draft.emit("run.upgrading", by=by, digest=digest, keep=keep)
    if run.status == "failed":
        _revive(draft)
    run.next_digest, run.next_keeps = digest, keep
    change_input(draft, by, input) if input else _obey(draft)


def supersede(draft: Draft, by: str, cleanup: bool = True) -> None:
    """For a task: it has gone on without this run."""
    run = draft.run
    run.superseded = True
    if run.ended_ms is None and not (cleanup and run.ending == "cancelled"):
        cancel(draft, by, cleanup, ())


def revive(draft: Draft, by: str, input: Artifact | None) -> None:
    """For a task: set a stopped run going again, however it stopped, and with `input` in a new generation."""
    run = draft.run
    if input is None and run.status not in ("succeeded", "cancelled"):
        retry(draft, by, ())
        return
    if input:
        run.input, run.given = draft.store(input), None
    run.ended_ms = None
    start_over(draft, "repair" if input else "retry")
    proceed(draft)


def revive_under(draft: Draft, by: str, digest: str, keep: bool, afresh: bool) -> None:
    """For a task: upgrade a run, however it has ended, so that the new contract judges it."""
    run = draft.run
    if run.status in ("succeeded", "cancelled"):
        # A run that ended early cannot be taken up where it stopped.
        whole = run.status == "succeeded" and all(
            node.id in draft.steps for node in draft.plan.nodes if node.on == "success"
        )
        run.status, run.ended_ms, run.ending, run.result = "queued", None, None, None
        if afresh or not whole:
            start_over(draft, "upgrade")
    upgrade(draft, by, digest, keep, None)


def take_up(draft: Draft, by: str, digest: str, keep: bool) -> None:
    """For a parent: have a child that has ended do its item again, under that definition."""
    run = draft.run
    if run.superseded:
        run.superseded, run.ended_ms = False, None
        start_over(draft, "new generation of its parent")
        run.digest, draft.plan = digest, draft.plans(digest)
        proceed(draft)
    elif run.status == "succeeded":
        revive_under(draft, by, digest, keep, afresh=False)
    else:
        draft.emit("run.retried", by=by)
        _revive(draft)
        run.status = "queued"
        proceed(draft) if run.digest == digest else upgrade(draft, by, digest, keep, None)


def obey_parent(draft: Draft, by: str, order: Order, node: str | None) -> None:
    """`node` is the parent's that has items under way."""
    run = draft.run
    match order.verb:
        case "pause":
            pause(draft, by)
        case "resume":
            resume(draft, by)
        case "abort":
            cancel(draft, by, False, ())
        case "cancel" | "insist" if order.verb == "insist" or not (run.ending or run.cancel):
            cancel(draft, by, True, ())
        case "retry" if run.reason == "recovery":
            retry(draft, by, ())
        case "retry":
            draft.orders.append(order)
        case "upgrade" if run.parent_node == node and not run.superseded:
            upgrade(draft, by, order.digest, order.keep, None)
        case _:
            pass


def require_no_task(draft: Draft, verb: str) -> None:
    """Only its dispatcher revives or resumes a task's run, or gives it an input."""
    if task := draft.run.task:
        message = f"Run {draft.run.id} belongs to task {task}, and cannot be {verb} by itself."
        raise RemitError("E_OWNED", message, f"`remit task show {task}` says what moves it.")


def _revive(draft: Draft) -> None:
    run = draft.run
    run.ended_ms = None
    if run.cleaned:
        start_over(draft, "retry after clean-up")
        return
    run.ending = run.failure = None
    for id, step in list(draft.steps.items()):
        fatal = step.status == "cancelled" or (step.status == "failed" and not draft.plan.node(id).optional)
        if fatal or (step.status == "skipped" and draft.plan.node(id).on != "success"):
            draft.record(step._replace(status="pending", problem=None, evidence=None, ended_ms=None))


def _obey(draft: Draft) -> None:
    if not draft.run.worker:
        proceed(draft)


def require_open(draft: Draft, verb: str) -> None:
    run = draft.run
    if run.ended_ms is not None:
        hint = f"To try it again: remit retry {run.id}" if run.status == "failed" else "Start a new run."
        raise RemitError("E_RUN_ENDED", f"Run {run.id} has ended as {run.status}, and cannot be {verb}.", hint)


def describe(draft: Draft) -> str:
    return f"waiting for {shown_reason(draft.run)}" if draft.run.status == "waiting" else draft.run.status
