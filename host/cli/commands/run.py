"""Commands that execute the user's code."""

import contextlib
import sys
from dataclasses import dataclass
from functools import partial
from typing import Annotated

from cyclopts import Parameter

from ....engine.errors import bad_input
from ....engine.limits import CONCURRENCY_MAX, checked_int
from ....engine.log import logger
from ....engine.runs.starting import Start
from ...host import Host
from ..each.drive import run_batch
from ..each.results import checked_out
from ..each.rows import Format, Rows
from ..each.starts import Batch
from ..foreground import Foreground
from ..inputs import read_input
from ..options import COMMON, INPUT, Allowed, Common, Target, refuse_idle_allow
from ..target import load, only_workflow
from ..terminal import DONE, Terminal
from ..timeline import report


@Parameter(name="*", group="One run for each row")
@dataclass(frozen=True, kw_only=True)
class Each:
    each: Annotated[str | None, Parameter(allow_leading_hyphen=True)] = None
    """A file of inputs, as JSON Lines or CSV, or `-` for standard input. The results are JSON Lines."""
    key_from: str | None = None
    """The field or column that holds each row's key. A row whose key has a run is never started again."""
    out: str | None = None
    """Write the results to this .jsonl or .csv file."""
    format: Format | None = None
    """How to read the rows, where the file's name does not say."""
    skip_column: tuple[str, ...] = ()
    """Leave this CSV column out of the input. Repeatable."""


_ONE = Each()


def run(
    target: Target,
    /,
    *,
    input: Annotated[str | None, INPUT] = None,
    key: str | None = None,
    priority: int = 0,
    lane: str | None = None,
    new: bool = False,
    detach: bool = False,
    allow: Allowed = (),
    rows: Each = _ONE,
    common: Common = COMMON,
) -> int:
    """Drive one run and its children, and no others, until it ends or waits for someone.

    It picks up the run with that key or, with no key, an unfinished run with the same input.

    Parameters
    ----------
    key
        Always gives the same run of this workflow.
    priority
        Workers take runs with higher priorities first.
    lane
        The runs of one lane go one at a time, in order.
    new
        Start another run, though an unfinished one has the same input. With --each, run every row again.
    detach
        Only start the run, and leave it to a worker.
    """
    refuse_idle_allow(allow, executes=not detach)
    if rows.each is not None:
        if input is not None or key is not None:
            raise bad_input("With --each, the rows give the inputs and the keys.", "For keys, use --key-from FIELD.")
        if new and rows.key_from is not None:
            raise bad_input("--new cannot go with --key-from: a key always gives the same run.", "Leave one out.")
        out = None if rows.out is None else checked_out(rows.out, rows.each)
        with contextlib.redirect_stdout(sys.stderr):  # What the user's code prints must not land among the results.
            workflow = only_workflow(host := load(target, common.ledger), target)
            found = Rows(rows.each, rows.format, workflow.input.json_schema, rows.key_from, rows.skip_column)
            batch = Batch(workflow, found, rows.key_from, priority, lane)
            foreground = _foreground(host, allow, detach)
            return foreground.run(lambda: run_batch(foreground, batch, target, out, new=new, detach=detach))
    if rows != _ONE:
        raise bad_input("--key-from, --out, --format and --skip-column are for a file of rows.", "Add --each FILE.")
    value = None if input is None else read_input(input)
    host = load(target, common.ledger)
    workflow = only_workflow(host, target)
    if input is None and workflow.input.json_schema.get("type") == "object":
        value = read_input("{}")  # So that the refusal names the fields, or their defaults apply.
    start = Start.of(workflow, value, key, priority, lane, adopt=not new)
    foreground, terminal = _foreground(host, allow, detach), Terminal.current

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
        return foreground.status([state])

    return foreground.run(work)


def _foreground(host: Host, allow: Allowed, detach: bool) -> Foreground:
    host.settings.worker, host.settings.only_runs = not detach, frozenset()
    return Foreground(host, allow)


def worker(
    target: Target,
    /,
    *,
    until_idle: bool = False,
    concurrency: int | None = None,
    processes: int = 1,
    allow: Allowed = (),
    common: Common = COMMON,
) -> int:
    """Execute every run of the target's workflows, until SIGTERM or Ctrl-C.

    Parameters
    ----------
    until_idle
        Exit once every run has ended, waits for someone, or sleeps for more than a minute.
    concurrency
        How many nodes each process may run at once. By default the host's, or 100.
    processes
        How many worker processes to keep going.
    """
    host = load(target, common.ledger)
    host.settings.worker = True
    if concurrency is not None:
        host.settings.concurrency = checked_int("--concurrency", concurrency, 1, CONCURRENCY_MAX)
    foreground = Foreground(host, allow)
    if processes != 1:
        from ..processes import supervise

        return supervise(
            host,
            partial(worker, target, until_idle=until_idle, concurrency=concurrency, allow=allow, common=common),
            processes,
            until_idle=until_idle,
        )

    async def work() -> int:
        location = (await host.ledger()).location
        logger().info("worker started", workflows=list(host.definitions.newest_held()), ledger=str(location))
        await foreground.until_signal(host.work(until_idle=until_idle))
        return DONE

    status = foreground.run(work)
    Terminal.current.answer({"ok": True, "stopped": "signal" if foreground.signal else "idle"})
    return status
