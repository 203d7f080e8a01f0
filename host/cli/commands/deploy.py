"""Commands for putting code and a ledger in place."""

import asyncio
from shlex import quote

from ....engine import Check
from ....engine.ledger.location import Location
from ...described import describe
from ...host import Host
from ...text.inert import refusal
from ...text.runs import counted
from ..options import COMMON, Common, Target
from ..target import load
from ..terminal import DONE, REFUSED, Terminal

_LINES_SHOWN = 5


def init(*, common: Common = COMMON) -> None:
    """Create a ledger. One that exists is left as it is."""

    async def main() -> None:
        async with Host(common.ledger, create=True, worker=False) as host:
            ledger = await host.ledger()
        said = f"Created the ledger {ledger.location}." if ledger.created else f"{ledger.location} is a ledger already."
        Terminal.current.answer({"ok": True, "ledger": str(ledger.location), "created": ledger.created}, said)

    asyncio.run(main())


def workflows(target: Target | None = None, /, *, common: Common = COMMON) -> None:
    """List a target's workflows with their nodes and digests, or the built-in ones with what each is for."""
    if target is None:
        return _catalog()
    entries = [
        describe(workflow).model_dump() for workflow in load(target, common.ledger).definitions.workflows.values()
    ]
    lines: list[str] = []
    for entry in entries:
        lines.append(f"{entry['id']}  version {entry['version']}  digest {entry['digest'][:12]}")
        lines += [f"    {entry['description']}"] if entry["description"] else []
        lines += [f"    input: {', '.join(fields)}"] if (fields := entry["input_schema"].get("properties")) else []
        lines.append(f"    nodes: {', '.join(node['id'] for node in entry['nodes'])}")
    return Terminal.current.answer(entries, *lines)


def _catalog() -> None:
    from ....workflows import catalog

    entries, lines = catalog(), list[str]()
    for entry in entries:
        required = entry.input_schema.get("required", ())
        fields = [name if name in required else f"[{name}]" for name in entry.input_schema.get("properties", ())]
        told = {"use when": entry.use_when, "not when": entry.avoid_when, "cost": entry.cost}
        told |= {"input": ", ".join(fields), "replaced by": entry.replaced_by, "unavailable": entry.unavailable}
        lines += [entry.id, f"    {entry.purpose}", *(f"    {name}: {text}" for name, text in told.items() if text)]
    data = [
        (describe(each.workflow).model_dump() if each.workflow else {}) | each.model_dump(mode="json")
        for each in entries
    ]
    Terminal.current.answer(data, *lines)


def check(target: Target, /, *, common: Common = COMMON) -> int:
    """Tell which runs and tasks the target's code would strand. It changes nothing, and exits 1 if there are any."""
    host = load(target, common.ledger)
    host.settings.worker = host.settings.create = False

    async def main() -> Check:
        async with host:
            return await host.check()

    found = asyncio.run(main())
    children = {id: [child.id for child in each.children] for id, each in host.definitions.newest_held().items()}
    lines: list[str] = []
    for each in found.definitions:
        more = f" and {each.runs - len(each.run_ids):,} more" if each.runs > len(each.run_ids) else ""
        runs = counted(each.runs, "unfinished run")
        lines.append(f"{each.workflow} version {each.version} ({each.digest[:12]}): {runs}")
        ids = f"    {' '.join(each.run_ids)}{more}"
        if users := [other.workflow for other in found.definitions if each.workflow in children[other.workflow]]:
            lines[-1] += f", a child of `{users[0]}`"
            ids = f"{ids}\n    Those that a parent waits for move with it."
        lines += ["    held"] if each.held else [f"    stranded: {each.changes}", ids]
    lines += [f"Task {each.task_id} is bound to another `{each.workflow}`: {each.changes}." for each in found.tasks]
    lines += _first([f"Run {each.run_id} has node `{each.node}` in flight." for each in found.undrained])
    lines += _first([f"Run {each.run_id} has effect {each.effect_id} unsettled." for each in found.unsettled])
    hint = f"remit upgrade {quote(target)} --all{Location.find(host.settings.ledger).option()}"
    hint = f"Let them finish under their own code, keep that version in the host, or move them: {hint}"
    for lost in found.missing:
        work = ", ".join([*(f"run {id}" for id in lost.run_ids), *(f"task {id}" for id in lost.task_ids)])
        lines.append(f"{target} no longer has `{lost.workflow}`, which is needed by {work}.")
        lines.append(
            "    Unless another worker holds it: keep it in the host, cancel them, or revise those tasks' plans."
        )
    verdict = (
        [f"Nothing {'else ' * bool(found.missing)}would be stranded."]
        if found.ok
        else [f"{found.code}: this code would strand work.", hint]
    )
    extra = {} if found.ok else refusal(found.code or "", "This code would strand work.", hint)
    Terminal.current.answer(found.model_dump(mode="json") | extra, *lines, *verdict)
    return DONE if found.ok else REFUSED


def _first(lines: list[str]) -> list[str]:
    more = len(lines) - _LINES_SHOWN
    return lines if more <= 1 else [*lines[:_LINES_SHOWN], f"And {more:,} more; --json lists them."]
