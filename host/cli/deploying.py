"""Commands for putting code and a ledger in place."""

import asyncio
from shlex import quote
from typing import Annotated, Any

from ...engine import Check, RemitError, Run, Upgrade, Workflow
from ...engine.definition.plan import RESULT
from ...engine.errors import bad_input
from ...engine.ledger.location import Location
from ...engine.runs.cutover import stranded_ids
from ..host import Host
from .driving import Foreground
from .loading import load
from .options import AUDITED, COMMON, INPUT, Allowed, Audited, Common, RunId, Target, read_input
from .terminal import DONE, REFUSED, Terminal, refusal
from .timeline import report

_AT_ONCE = 200


def init(*, common: Common = COMMON) -> None:
    """Create a ledger. One that exists is left as it is."""

    async def main() -> None:
        async with Host(common.ledger, create=True, worker=False) as host:
            ledger = (await host.assembly()).ledger
        said = f"Created the ledger {ledger.location}." if ledger.created else f"{ledger.location} is a ledger already."
        Terminal.current.answer({"ok": True, "ledger": str(ledger.location), "created": ledger.created}, said)

    asyncio.run(main())


def workflows(target: Target | None = None, /, *, common: Common = COMMON) -> None:
    """List a target's workflows, or the built-in ones, with their nodes and digests."""
    if target is None:
        from ...workflows import BUILT_INS as found
    else:
        found = load(target, common.ledger).definitions.held.values()
    entries = [_entry(workflow) for workflow in found]
    lines: list[str] = []
    for entry in entries:
        lines.append(f"{entry['id']}  version {entry['version']}  digest {entry['digest'][:12]}")
        lines += [f"    {entry['description']}"] if entry["description"] else []
        lines += [f"    input: {', '.join(fields)}"] if (fields := entry["input_schema"].get("properties")) else []
        lines.append(f"    nodes: {', '.join(node['id'] for node in entry['nodes'])}")
    Terminal.current.answer(entries, *lines)


def check(target: Target, /, *, common: Common = COMMON) -> int:
    """Tell which unfinished runs the target's code would strand. It changes nothing, and exits 1 if there are any."""
    host = load(target, common.ledger)
    host.settings.worker = host.settings.create = False

    async def main() -> Check:
        async with host:
            return await host.check()

    found = asyncio.run(main())
    lines: list[str] = []
    for each in found.definitions:
        more = f" and {each.runs - len(each.run_ids):,} more" if each.runs > len(each.run_ids) else ""
        runs = f"{each.runs:,} unfinished run{'s' * (each.runs != 1)}"
        lines.append(f"{each.workflow} version {each.version} ({each.digest[:12]}): {runs}")
        lines += ["    held"] if each.held else [f"    stranded: {each.changes}", f"    {' '.join(each.run_ids)}{more}"]
    lines += [f"Run {each.run_id} has node `{each.node}` in flight." for each in found.undrained]
    lines += [f"Run {each.run_id} has effect {each.effect_id} unsettled." for each in found.unsettled]
    hint = f"remit upgrade {quote(target)} --all{Location.find(host.settings.ledger).option()}"
    hint = f"Let them finish under their own code, keep that version in the host, or move them: {hint}"
    verdict = ["Nothing would be stranded."] if found.ok else [f"{found.code}: this code would strand runs.", hint]
    extra = {} if found.ok else refusal(found.code or "", "This code would strand runs.", hint)
    Terminal.current.answer(found.model_dump(mode="json") | extra, *lines, *verdict)
    return DONE if found.ok else REFUSED


def upgrade(
    target: Target,
    /,
    *runs: RunId,
    all: bool = False,
    keep: bool = False,
    input: Annotated[str | None, INPUT] = None,
    dry_run: bool = False,
    detach: bool = False,
    allow: Allowed = (),
    common: Audited = AUDITED,
) -> int:
    """Move runs to the target's code, and drive those that you name.

    A finished node stands if its code and its inputs are unchanged.

    Parameters
    ----------
    all
        Move every run that the target's code would strand, and leave them to a worker.
    keep
        Let the outputs of edited nodes stand too.
    dry_run
        Only say what would run again.
    detach
        Only move the runs, and leave them to a worker.
    """
    if all == bool(runs):
        raise bad_input("Name the runs to upgrade, or give --all.", "`remit check TARGET` lists the stranded ones.")
    if (input or common.command_id) and len(runs) != 1:
        raise bad_input("--input and --command-id are for one run.", "Name just one.")
    value = ... if input is None else read_input(input)
    host = load(target, common.ledger)
    driving = not (all or dry_run or detach)
    host.settings.worker, host.settings.create, host.settings.only_runs = driving, False, frozenset()
    foreground, terminal, newest = Foreground(host, allow), Terminal.current, host.definitions.newest_held()

    async def move(id: str) -> tuple[Run, Upgrade] | RemitError:
        try:
            run = await host.run(id)
            if run.workflow not in newest:
                raise RemitError("E_TARGET", f"{target} has no workflow `{run.workflow}`.", "Name the code that has.")
            return run, await run.upgrade(newest[run.workflow], keep, input=value, dry_run=dry_run, **common.audit)
        except RemitError as error:
            if len(runs) == 1:
                raise
            return error

    async def work() -> int:
        ledger = (await host.assembly()).ledger
        ids = runs or await ledger.read(lambda snapshot: stranded_ids(snapshot, host.definitions))
        answers = [
            answer
            for first in range(0, len(ids), _AT_ONCE)
            for answer in await asyncio.gather(*map(move, ids[first : first + _AT_ONCE]))
        ]
        moved = [answer for answer in answers if not isinstance(answer, RemitError)]
        errors = [answer for answer in answers if isinstance(answer, RemitError)]
        if not terminal.as_json:
            lines = [_describe(each, dry_run) for _, each in moved] + [str(error) for error in errors]
            terminal.answer(None, *lines or ["No run is stranded."])
        states = await foreground.drive([run for run, _ in moved]) if driving else []
        entries: list[dict[str, Any]] = [each.model_dump(mode="json") for _, each in moved]
        for entry, state in zip(entries, states, strict=False):
            entry["state"] = state
        entries += [refusal(error.code, error.message, error.hint) for error in errors]
        terminal.answer(entries, *[part for state in states for part in ("", *await report(host, state))])
        return REFUSED if errors else foreground.status(states)

    return foreground.run(work)


def _entry(workflow: Workflow) -> dict[str, Any]:
    nodes = [node for node in workflow.plan.nodes if node.id != RESULT]
    return {
        "id": workflow.id,
        "version": workflow.version,
        "digest": workflow.digest,
        "description": workflow.description,
        "input_schema": workflow.input.json_schema,
        "output_schema": workflow.output.json_schema,
        "nodes": [{name: getattr(node, name) for name in ("id", "title", "kind", "on", "digest")} for node in nodes],
    }


def _describe(moved: Upgrade, dry_run: bool) -> str:
    verb = "would move" if dry_run else "moves, once its node in flight ends," if moved.deferred else "moved"
    fates = {"Stands": moved.kept, "Runs again": moved.again, "Runs again if its inputs change": moved.perhaps}
    lines = [f"    {what}: {', '.join(ids)}" for what, ids in fates.items() if ids]
    return "\n".join([f"Run {moved.run_id} {verb} to {moved.digest[:12]}: {moved.changes}.", *lines])
