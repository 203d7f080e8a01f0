"""Check that what a run has stored can be used again, and report what an upgrade does with it."""

from ...artifacts import Artifact, CorruptArtifact
from ...definition.plan import REQUIREMENT, Plan
from ...definition.workflow import Workflow
from ...errors import bad_input
from ...ledger.snapshot import Snapshot
from ...outcomes import Problem
from ...readback import Unfit
from .. import commands
from ..draft import Draft
from ..reading.state import Upgrade
from .rebuild import fates, rebuild


def upgrade(draft: Draft, by: str, plan: Plan, keep: bool, input: Artifact | None) -> Upgrade:
    if input or draft.run.ended_ms or (draft.plan.has_contract and not plan.has_contract):
        commands.require_no_task(draft, "upgraded so")
    old, before = draft.plan, draft.steps.copy()
    commands.upgrade(draft, by, plan.digest, keep, input)
    after = draft
    if deferred := draft.run.next_digest is not None:
        after = Draft(draft.run, draft.steps, draft.plans, draft.has_members, draft.now_ms)
        rebuild(after, plan, "upgrade", keep=keep)
    changes = "nothing changed" if old.digest == plan.digest else old.differences(plan)
    return Upgrade(
        run_id=draft.run.id,
        was=old.digest,
        digest=plan.digest,
        changes=changes,
        deferred=deferred,
        **fates(before, after),
    )


def to_be_reused(snapshot: Snapshot, draft: Draft, keep: bool) -> dict[str, bytes]:
    """The run's input, its signals and, with `keep`, its outputs: what a new definition must be able to read."""
    kept = {node.id for node in draft.plan.nodes if keep or node.kind == "signal"}
    refs = {id: step.output for id, step in draft.steps.items() if id in kept and step.output}
    refs[REQUIREMENT] = draft.run.next_input or draft.run.input
    bodies = snapshot.bodies(refs.values())
    return {name: bodies[ref] for name, ref in refs.items() if Artifact.of(bodies.get(ref, b"")).ref == ref}


def check_fit(run_id: str, workflow: Workflow, stored: dict[str, bytes]) -> None:
    for name, body in stored.items():
        try:
            if name == REQUIREMENT:
                workflow.input.decode(body)
            elif name in workflow.nodes:
                workflow.nodes[name].output.decode(body)
        except Unfit as unfit:
            what, hint = f"the output of node `{name}`", "Upgrade without `keep`, so that the node runs again."
            if name != REQUIREMENT and workflow.nodes[name].executor.kind == "signal":
                what, hint = f"the signal `{name}`", "Give new fields defaults, or the signal a new name."
            if name == REQUIREMENT:
                what, hint = "the input", "Give the upgrade a new input, or give new fields defaults."
            raise bad_input(f"The new `{workflow.id}` cannot read {what} of run {run_id}: {unfit}.", hint) from None


def damaged_outputs(draft: Draft, snapshot: Snapshot) -> list[str]:
    """If the run stopped at a damaged artifact, the nodes whose outputs must be computed again."""
    if not draft.run.problem or Problem.parse(draft.run.problem).code != CorruptArtifact.CODE:
        return []
    refs = {id: step.output for id, step in draft.steps.items() if step.output}
    bodies = snapshot.bodies(refs.values())
    return [id for id, ref in refs.items() if Artifact.of(bodies.get(ref, b"")).ref != ref]
