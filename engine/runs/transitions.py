"""How a run moves from node to node, and to its end."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from typing import Literal

from ..artifacts import Artifact, as_text
from ..definition.plan import NodePlan, Plan
from ..ledger.records import RunRow, Step
from ..limits import EVIDENCE_MAX, INTERRUPTIONS_MAX
from ..outcomes import Failed, Interrupted, Outcome, Output, Problem, Reason, Skipped, Stopped, Wait
from .children.fanout import Order, drop_items, fanout_of, set_fanout, shown_reason
from .draft import Draft
from .inputs import basis, inputs, last_output
from .leftovers import process_trees, wait_for_leftovers
from .versions.rebuild import fates, rebuild


def begin(draft: Draft, worker: str) -> None:
    """Lease a queued run and start an attempt at its node."""
    run = draft.run
    run.status, run.worker, run.progress = "running", worker, None
    run.attempts += 1
    run.attempt_started_ms = draft.now_ms
    run.node_started_ms = run.node_started_ms or draft.now_ms
    draft.emit_node("node.started")


def stop_cause(run: RunRow, node: NodePlan) -> str | None:
    """Why the attempt in flight must stop and its result be dropped. A plain cancel lets a clean-up node finish."""
    if run.cancel == "without cleanup" or (run.cancel and node.on == "success"):
        return "cancel"
    return "new input" if run.next_input else None


def outcome_of_error(run: RunRow, node: NodePlan, problem: Problem) -> Outcome:
    """An error that no retry will mend waits for a person, unless the run or its parent can do without the work."""
    return Failed(problem) if node.optional or (run.expendable and node.on == "success") else Wait("recovery", problem)


def conclude(draft: Draft, outcome: Outcome, found: Sequence[Artifact] = ()) -> None:
    """Record how the attempt in flight, or the node's effect, ended, and give up the lease."""
    run = draft.run
    node = draft.plan.node(run.node or "")
    if not isinstance(outcome, Interrupted):
        run.worked_ms += max(0, draft.now_ms - (run.attempt_started_ms or draft.now_ms))
        # What became of an effect is a fact, which no command can drop.
        if not run.effect and (cause := stop_cause(run, node)):
            outcome = Stopped(cause)
    if run.unsettled and (isinstance(outcome, Failed) or (isinstance(outcome, Wait) and outcome.reason != "outcome")):
        outcome = Stopped(
            outcome.problem.message if outcome.problem else "a wait"
        )  # No error in a later attempt settles an earlier send.
    in_flight, was_ending = run.worker is not None, run.ending is not None
    run.worker = run.attempt_started_ms = run.limit_name = None
    if run.ending and not isinstance(outcome, Skipped):
        run.cleaned = True
    if not isinstance(outcome, Wait):
        draft.stop_waiting()
    evidence = () if isinstance(outcome, Stopped | Skipped) else tuple(map(draft.store, found))
    match outcome:
        case Output(artifact, final):
            draft.emit_node("node.succeeded", **{"evidence": evidence} if evidence else {})
            leave_node(draft, "succeeded", output=draft.store(artifact), evidence=evidence)
            if final and not run.ending:
                run.ending, run.result = "succeeded", artifact.ref
        case Skipped():
            draft.emit_node("node.skipped")
            run.attempts -= 1
            leave_node(draft, "skipped")
        case Failed(problem, more):
            evidence = (*evidence, *map(draft.store, more))[:EVIDENCE_MAX]
            problem = replace(problem, node=node.id, evidence=evidence)
            _emit_problem(draft, "node.failed", problem)
            leave_node(draft, "failed", problem=problem.text(), evidence=evidence)
            if not node.optional and run.ending in (None, "succeeded"):
                run.ending, run.result, run.failure = "failed", None, problem.text()
        case Wait(reason, problem, delay_ms, for_person):
            problem = problem and replace(problem, node=node.id, evidence=evidence)
            if problem and reason in ("retry", "recovery"):
                _emit_problem(draft, "node.errored", problem)
            elif in_flight and not run.unsettled:
                run.attempts -= 1  # Waiting for leave to act is not a try.
            run.retries += reason == "retry"
            draft.wait(reason, problem, delay_ms, for_person)
        case Stopped(cause):
            draft.emit_node("node.stopped", cause=cause)
            draft.cut_short_by = cause
        case Interrupted(cause):
            draft.emit_node("node.interrupted", cause=cause)
            draft.cut_short_by = cause
            run.interruptions += 1
    if run.next_digest and run.ending and not was_ending:
        # The upgrade was promised to a run that goes on. What this one made must not pass for the new code's work.
        run.next_digest = None
        draft.emit("run.upgrade_dropped")
    proceed(draft)


def proceed(draft: Draft) -> None:
    """Put a run that has no attempt in flight in its next state: cancel, then pause, new input and the next node."""
    run = draft.run
    if run.processes:
        wait_for_leftovers(draft)
        return
    if run.unsettled:
        if run.reason != "outcome":
            draft.stop_waiting()  # Its keeper says what it waits for, as the draft is saved.
        run.status = "waiting"
        return
    if run.cancel:
        _cancel(draft)
    if run.next_digest:
        _upgrade(draft, run.next_digest)
    if run.paused:
        if run.reason == "limit":
            draft.stop_waiting()
        run.status = "paused"
        return
    if run.next_input:
        run.input, run.given = run.next_input, run.next_input if run.next_unchecked else None
        run.next_input, run.next_unchecked = None, False
        start_over(draft, "new input")
    if run.interruptions >= INTERRUPTIONS_MAX and not run.reason:
        message = f"{run.interruptions} attempts at node `{run.node}` were cut short; it may be killing its worker."
        draft.wait("recovery", Problem("E_INTERRUPTED", message, run.node))
    if run.reason:
        run.status = "waiting"
    elif node := _next_node(draft):
        run.status = "queued"
        _enter(draft, node)
        if run.barred or (run.fanout and fanout_of(run).is_busy):
            draft.wait("limit" if run.barred else "children", None)
    elif run.fanout and fanout_of(run).open:
        draft.wait("children", None)
    else:
        _end(draft)


def wake(draft: Draft, reason: Reason) -> None:
    """End the run's wait, if that is what it waits for."""
    if draft.run.reason == reason:
        draft.stop_waiting()
        proceed(draft)


def drained(draft: Draft, marks: Collection[str]) -> None:
    """Note that the processes with these marks, which an abandoned attempt left, are dead."""
    run = draft.run
    if run.processes and not run.worker and {tree.mark for tree in process_trees(run)} <= set(marks):
        run.processes = None
        draft.stop_waiting()
        draft.emit_node("node.drained")
        proceed(draft)


def start_over(draft: Draft, cause: str) -> None:
    run = draft.run
    leave_node(draft, "cancelled")
    draft.stop_waiting()
    run.ending = run.result = run.failure = None
    run.cleaned = False
    draft.new_generation(cause)


def leave_node(
    draft: Draft,
    status: Literal["pending", "succeeded", "failed", "skipped", "cancelled"],
    *,
    output: str | None = None,
    problem: str | None = None,
    evidence: Sequence[str] = (),
) -> None:
    """Move what the run's row knows of its node into a step. A node that was never tried leaves none."""
    run = draft.run
    if run.node and run.node_started_ms is not None:
        was = draft.steps.get(run.node) if status in ("pending", "cancelled") else None
        draft.record(
            Step(
                run=run.number,
                generation=run.generation,
                node=run.node,
                status=status,
                attempts=run.attempts,
                output=output,
                problem=problem or run.problem,
                evidence=as_text(evidence) if evidence else None,
                progress=run.progress,
                started_ms=run.node_started_ms,
                ended_ms=None if status == "pending" else draft.now_ms,
                worked_ms=run.worked_ms,
                since_ms=was.since_ms if was else None,
                until_ms=was.until_ms if was else None,
            )
        )
    if run.fanout and run.node and (fanout := fanout_of(run)).node == run.node:
        # A retry of a node that has not been got past takes its items up again.
        passed = status == "succeeded" or (status == "failed" and draft.plan.node(run.node).optional)
        drop_items(run) if passed else set_fanout(run, fanout, live=False)
    if run.effect and status != "succeeded":
        draft.dropped_effects.append(run.effect)
    run.node = run.node_started_ms = run.progress = run.effect = None
    run.attempts = run.retries = run.interruptions = run.worked_ms = 0


def _emit_problem(draft: Draft, kind: str, problem: Problem) -> None:
    draft.emit_node(
        kind, code=problem.code, message=problem.message, traceback=problem.traceback, evidence=problem.evidence or None
    )


def _cancel(draft: Draft) -> None:
    run = draft.run
    abrupt = run.cancel == "without cleanup"
    cleaning = run.node is not None and draft.plan.node(run.node).on != "success"
    if abrupt or not cleaning or shown_reason(run) == "recovery":
        # A clean-up node that is stuck is given up; otherwise a cancel could never move the run.
        draft.orders.append(Order("abort" if abrupt else "insist" if run.ending else "cancel"))
        leave_node(draft, "cancelled")
        draft.stop_waiting()
    run.ending, run.result, run.paused = "cancelled", None, False
    run.cancel = run.next_input = None
    if abrupt:
        run.next_digest = None
        for node in draft.plan.nodes:
            if node.on != "success" and not ((step := draft.steps.get(node.id)) and step.finished):
                draft.record(draft.blank_step(node.id)._replace(status="cancelled"))


def _upgrade(draft: Draft, digest: str) -> None:
    run = draft.run
    old, new = draft.plan, draft.plans(digest)
    fanout, keep = fanout_of(run), bool(run.next_keeps)
    goes_on = fanout.node if fanout.node and old.leads_alike(new, fanout.node, keep or bool(run.ending)) else None
    is_changed = goes_on and not (keep or run.ending or old.agrees_through(new, goes_on))
    if is_changed and (fanout.round > 1 or draft.heads_a_team(new)):
        goes_on = None  # This round's input is the old code's work, and so is what a team remembers.
    if run.node and (run.node == goes_on or (run.effect and old.agrees_through(new, run.node))):
        run.retries = run.interruptions = 0  # Its children go on. Or its effect stands, and an approval of it too.
    else:
        leave_node(draft, "pending")
    if not run.effect or run.reason in ("retry", "recovery", "version"):
        draft.stop_waiting()
    # A node has one effect in a generation, so one that may now ask for something else needs a new generation.
    tried = [id for id, step in draft.steps.items() if step.status == "pending" and id in old.positions]
    afresh = any(old.node(id).kind != "code" and not old.agrees_through(new, id) for id in tried if id != goes_on)
    run.cleaned |= run.ending is not None  # Its outputs are then the old code's, so a retry must start over.
    was, before = run.digest, draft.steps
    rebuild(draft, new, "upgrade", keep=keep, afresh=afresh, drops_children=fanout.node != goes_on)
    _carry_timers(draft, old, before)
    if child := goes_on and new.node(goes_on).child:
        set_fanout(run, fanout, started=0, keeps=keep)
        draft.orders.append(Order("upgrade", child.digest, keep))
    run.next_digest, run.next_keeps = None, False
    draft.emit("run.upgraded", was=was, digest=digest, **fates(before, draft))


def _carry_timers(draft: Draft, old: Plan, before: Mapping[str, Step]) -> None:
    """Time that has passed still counts. When the timer ends is worked out anew, if the way to it has changed."""
    for id, step in before.items():
        if (
            step.status == "pending"
            and step.since_ms
            and id in draft.plan.positions
            and draft.plan.node(id).kind == old.node(id).kind
        ):
            until_ms = step.until_ms if old.agrees_through(draft.plan, id) else None
            draft.record(step._replace(generation=draft.run.generation, until_ms=until_ms))


def _next_node(draft: Draft) -> NodePlan | None:
    """The first node that is still to run, after settling those that need no attempt."""
    run, steps = draft.run, draft.steps
    passed_over = _PASSED_OVER[run.ending]
    for node in draft.plan.nodes:
        step = steps.get(node.id)
        if (step and step.finished) or node.on in passed_over:
            continue
        if step and step.basis:
            if step.basis == basis(inputs(run, draft.plan, steps, node)):
                draft.record(step._replace(basis=None))
                draft.emit_node("node.kept", node.id)
                continue
            draft.record(draft.blank_step(node.id))
        if node.on != "success":
            refs = inputs(run, draft.plan, steps, node)
            if lacking := [name for name in node.needs if refs[name] is None]:
                draft.record(draft.blank_step(node.id)._replace(status="skipped"))
                draft.emit_node("node.skipped", node.id, lacking=lacking)
                continue
        return node
    return None


_PASSED_OVER = {
    None: ("failure",),
    "succeeded": ("success", "failure"),
    "failed": ("success",),
    "cancelled": ("success",),
}


def _enter(draft: Draft, node: NodePlan) -> None:
    run = draft.run
    if run.node != node.id:
        leave_node(draft, "pending")
        run.node = node.id
        if step := draft.steps.get(node.id):
            run.attempts, run.node_started_ms, run.worked_ms = step.attempts, step.started_ms, step.worked_ms


def _end(draft: Draft) -> None:
    run = draft.run
    if not run.ending:
        run.result = (step := last_output(draft.plan, draft.steps)) and step.output
    run.status = run.ending = run.ending or "succeeded"
    run.node, run.ended_ms = None, draft.now_ms
    draft.emit(f"run.{run.status}")
