"""A fork is a new run that begins with another's outputs, and shares its effect history."""

from ..errors import RemitError, bad_input
from ..ledger.records import RunRow, Step
from ..ledger.transaction import Transaction
from .agents.spending import WHOLE, accounts_of
from .children import relatives
from .children.fanout import family_of
from .commands import require_no_task
from .draft import Draft
from .starting import begin_run, by_keys, new_run
from .store import RunStore


def fork(tx: Transaction, store: RunStore, number: int, at: str | None, key: str | None, by: str) -> RunRow:
    origin = store.current(tx, number)
    run, plan = origin.run, origin.plan
    require_no_task(origin, "forked")
    if run.parent:
        raise RemitError("E_OWNED", f"Run {run.id} is another's child, and cannot be forked.", "Fork its root run.")
    family = family_of(run)
    for other in by_keys(tx, run.workflow, [key]).values():
        if other.family != family or other.number == number:
            message = f"The key {key!r} of `{run.workflow}` is that of run {other.id}."
            raise RemitError("E_KEY_CONFLICT", message, "Use another key.")
        return other
    steps = _before(origin, at or plan.nodes[0].id)
    if steps and origin.has_members(number):
        message = f"Run {run.id} has a team, and a fork would go on without what its members have said and read."
        raise RemitError("E_STATUS", message, "Fork it from its first node.")
    new = new_run(tx, run.workflow, run.digest, run.input, key=key, priority=run.priority, lane=run.lane, family=family)
    new.given, new.machine = run.given, run.machine if any(plan.node(step.node).local for step in steps) else None
    budget = (account := accounts_of(tx, [number]).get((number, WHOLE))) and account.budget
    new = begin_run(tx, store, new, steps, budget, forked_from=run.id, at=at, by=by)
    run.family = family
    origin.emit("run.forked", run_id=new.id, at=at, by=by)
    store.save(tx, origin)
    tree: dict[int, int] = {}
    while tree != (tree := relatives.descendants(tx, [number])):  # On PostgreSQL it can grow until all of it is locked.
        tx.lock(tree)
    for member in (tx.run(each) for each in tree if tx.run(each).family is None):
        (marked := member.copy()).family = family
        tx.save(marked, (), ())
    store.effect_hooks.share(tx, run, list(map(tx.run, tree)), new.number, {step.node: step for step in steps})
    return new


def _before(origin: Draft, at: str) -> list[Step]:
    run, plan = origin.run, origin.plan
    if plan.node(at).on == "failure":
        raise bad_input(f"Node `{at}` runs only after a failure.", "Fork at a node that does the run's work.")
    earlier = [node for node in plan.nodes[: plan.positions[at]] if node.on != "failure"]
    for node in earlier:
        step = origin.steps.get(node.id)
        if not (step and step.finished and (step.status in ("succeeded", "skipped") or node.optional)):
            message = f"Run {run.id} has not got past node `{node.id}`, which comes before `{at}`."
            raise RemitError("E_STATUS", message, f"Fork at `{node.id}` or earlier.")
        if node.acts and run.ending in ("failed", "cancelled") and (run.cleaned or not run.ended_ms):
            message = f"Run {run.id} has clean-up nodes, which may undo what node `{node.id}` did."
            raise RemitError("E_STATUS", message, f"Fork at `{node.id}` or earlier.")
    return [origin.steps[node.id] for node in earlier]
