"""Commands that execute the user's code."""

from shlex import quote
from typing import Annotated

from ...engine.errors import bad_input
from ...engine.limits import CONCURRENCY_MAX, checked_int
from ...engine.log import logger
from ...engine.runs.starting import Start
from .driving import Foreground
from .loading import load, only_workflow
from .options import COMMON, INPUT, Allowed, Common, Target, read_input
from .terminal import DONE, Terminal
from .timeline import report


def run(
    target: Target,
    /,
    *,
    input: Annotated[str | None, INPUT] = None,
    key: str | None = None,
    priority: int = 0,
    new: bool = False,
    detach: bool = False,
    allow: Allowed = (),
    common: Common = COMMON,
) -> int:
    """Drive one run, and no others, until it ends or waits for someone.

    It picks up the run with that key or, with no key, an unfinished run with the same input.

    Parameters
    ----------
    key
        Always gives the same run of this workflow.
    priority
        Workers take runs with higher priorities first.
    new
        Start another run, though an unfinished one has the same input.
    detach
        Only start the run, and leave it to a worker.
    """
    if allow and detach:
        raise bad_input("--allow holds only for what this command executes.", "Give it to the worker instead.")
    value = None if input is None else read_input(input)
    host = load(target, common.ledger)
    workflow = only_workflow(host, target)
    if input is None and workflow.input.json_schema.get("type") == "object":
        value = read_input("{}")  # So that the refusal names the fields, or their defaults apply.
    start = Start.of(workflow, value, key, priority, adopt=not new)
    host.settings.worker, host.settings.only_runs = not detach, frozenset()
    foreground, terminal = Foreground(host, allow), Terminal.current

    async def work() -> int:
        run = await host.submit(start)
        if detach:
            state = await run.state()
            terminal.answer(state, state.id)
            if state.next:
                terminal.note(f"Next: {state.next}")
            return DONE
        (state,) = await foreground.drive([run])
        terminal.answer(state, *await report(host, state))
        if state.status == "failed" or (state.reason == "recovery" and "remit retry" in (state.next or "")):
            option = (await host.assembly()).ledger.location.option()
            terminal.note(f"After a fix to the code: remit upgrade {quote(target)} {run.id}{option}")
        return foreground.status([state])

    return foreground.run(work)


def worker(
    target: Target,
    /,
    *,
    until_idle: bool = False,
    concurrency: int | None = None,
    allow: Allowed = (),
    common: Common = COMMON,
) -> int:
    """Execute every run of the target's workflows, until SIGTERM or Ctrl-C.

    Parameters
    ----------
    until_idle
        Exit once every run has ended or waits for someone.
    concurrency
        How many nodes may run at once. By default the host's, or 100.
    """
    host = load(target, common.ledger)
    host.settings.worker = True
    if concurrency is not None:
        host.settings.concurrency = checked_int("--concurrency", concurrency, 1, CONCURRENCY_MAX)
    foreground = Foreground(host, allow)

    async def work() -> int:
        location = (await host.assembly()).ledger.location
        logger().info("worker started", workflows=list(host.definitions.newest_held()), ledger=str(location))
        await foreground.until_signal(host.work(until_idle=until_idle))
        return DONE

    status = foreground.run(work)
    Terminal.current.answer({"ok": True, "stopped": "signal" if foreground.signal else "idle"})
    return status
