"""How nodes are wired, skipped, ended early and cleaned up after."""

import asyncio
import contextvars
import threading

import pytest
from pydantic import BaseModel

from remit.engine import Context, Done, Failure, RunBlocked, RunFailed, Workflow
from support import Gate, kinds, refused, statuses, until


class Order(BaseModel):
    id: str
    cents: int


async def test_parameters_read_the_input_the_last_output_and_earlier_nodes(make_host):
    wf = Workflow("w", input=Order, output=str)

    @wf.node
    def owed(previous: Order) -> int:
        return previous.cents

    @wf.node
    async def doubled(requirement: Order, previous: int) -> Order:
        return Order(id=requirement.id, cents=2 * previous)

    @wf.node
    def words(owed: int, doubled, ctx: Context[str]) -> str:
        return f"{ctx.deps} {owed} {doubled['cents']} {ctx.generation} {ctx.attempt} {ctx.run_id}"

    run = await (await make_host([wf], deps="shop")).start(wf, {"id": "A", "cents": 4})
    assert await run.result() == f"shop 4 8 1 1 {run.id}"
    assert await run.output(doubled) == await run.output("doubled") == Order(id="A", cents=8)
    with refused("E_NOT_FOUND", "owed, doubled, words"):
        await run.output("nope")
    assert await kinds(run) == ["run.started", *["node.started", "node.succeeded"] * 3, "run.succeeded"]


async def test_result_has_the_last_nodes_type_when_none_is_declared(make_host):
    wf = Workflow("w")

    @wf.node
    def order(requirement) -> Order:
        if requirement:
            raise Done(requirement)
        return Order(id="A", cents=1)

    host = await make_host()
    assert await (await host.start(wf)).result() == Order(id="A", cents=1)
    assert await (await host.start(wf, {"id": "B", "cents": 1, "more": 2})).result() == {
        "id": "B",
        "cents": 1,
        "more": 2,
    }


async def test_async_code_runs_on_the_hosts_loop_and_def_code_off_it(make_host):
    variable = contextvars.ContextVar("variable")
    variable.set("from the host")
    loop, seen = asyncio.get_running_loop(), []
    wf = Workflow("w")

    def note():
        seen.append((threading.current_thread() is threading.main_thread(), variable.get()))
        variable.set("from a node")
        return True

    async def on_loop():
        assert asyncio.get_running_loop() is loop
        return note()

    wf.node(note)
    wf.node(on_loop, when=note)
    wf.node(note, id="again", when=on_loop)
    wf.node(lambda: on_loop(), id="wrapped")
    await (await (await make_host()).start(wf)).result()
    assert [main for main, _ in seen] == [False, False, True, True, False, True]
    assert seen[0][1] == seen[1][1] == seen[3][1] == "from the host"


@pytest.mark.parametrize(("cents", "result", "status"), [(500, 450, "succeeded"), (5, 5, "skipped")])
async def test_false_when_skips_the_node_and_previous_passes_over_it(make_host, cents, result, status):
    wf = Workflow("w", input=Order)

    @wf.node
    def total(requirement: Order) -> int:
        return requirement.cents

    @wf.node(when=lambda requirement: requirement.cents > 100)
    def discounted(total: int) -> int:
        return total - 50

    @wf.node
    def both(previous: int, discounted: int | None) -> list:
        return [previous, discounted]

    state = await (await (await make_host()).start(wf, Order(id="A", cents=cents))).settled()
    assert state.result == [result, result if status == "succeeded" else None]
    assert (state.nodes[1].status, state.nodes[1].attempts) == (status, int(status == "succeeded"))


@pytest.mark.parametrize("error", [Failure("NO", "no"), KeyError("bug")])
async def test_optional_nodes_failure_gives_none_and_the_run_goes_on(make_host, error):
    wf = Workflow("w")
    wf.node(lambda: 1, id="first")

    @wf.node(optional=True)
    def extra() -> int:
        raise error

    wf.node(lambda previous, extra, first: [previous, extra, first], id="last")
    state = await (await (await make_host()).start(wf)).settled()
    assert (state.status, state.result, state.error) == ("succeeded", [None, None, 1], None)
    assert state.nodes[1].status == "failed"
    assert state.nodes[1].error.code in ("NO", "E_EXCEPTION")


def shipping(log):
    wf = Workflow("ship", input=str, output=str)

    def step(name, mode):
        if mode == f"fail {name}":
            raise Failure("REFUSED", f"{name} was refused")
        if mode == f"throw {name}":
            raise KeyError(name)
        if mode == f"done {name}":
            try:
                raise Done("early")
            except Exception:
                return "swallowed"
        log.append(name)
        return name

    @wf.node
    def charge(requirement: str) -> str:
        return step("charge", requirement)

    @wf.node(on="failure")
    def refund(charge, ctx) -> str:
        log.append(f"refund after {ctx.failure.code} in {ctx.failure.node}")
        return "refunded"

    @wf.node
    def ship(requirement: str) -> str:
        return step("ship", requirement)

    @wf.node(on="always")
    def tidy(requirement: str, charge: str | None) -> int:
        step("tidy", requirement)
        return 0

    return wf


@pytest.mark.parametrize(
    ("mode", "status", "result", "expected"),
    [
        ("fine", "succeeded", "ship", ["charge", "ship", "tidy"]),
        ("fail ship", "failed", None, ["charge", "refund after REFUSED in ship", "tidy"]),
        ("fail charge", "failed", None, ["tidy"]),
        ("fail tidy", "failed", None, ["charge", "ship", "refund after REFUSED in tidy"]),
        ("done charge", "succeeded", "early", ["tidy"]),
        ("throw ship", "waiting", None, ["charge"]),
    ],
)
async def test_cleanup_nodes_follow_the_outcome(make_host, mode, status, result, expected):
    log = []
    state = await (await (await make_host()).start(shipping(log), mode)).settled()
    assert (state.status, state.result, log) == (status, result, expected)


async def test_cleanup_follows_a_cancel_unless_told_not_to(make_host):
    host, log = await make_host(), []
    for cleanup, expected in (True, ["charge", "refund after E_CANCELLED in None", "tidy"]), (False, ["charge"]):
        log.clear()
        run = await host.start(shipping(log), "throw ship")
        await run.settled()
        await run.cancel(cleanup=cleanup)
        state = await run.settled()
        assert (state.status, statuses(state)["ship"], log) == ("cancelled", "cancelled", expected)


async def test_failed_cleanup_keeps_the_first_error_and_the_rest_still_run(make_host):
    wf = Workflow("w")

    def fail(code):
        raise Failure(code, "no")

    wf.node(lambda: fail("FIRST"), id="work")
    wf.node(lambda: fail("SECOND"), id="undo", on="failure")
    wf.node(lambda: "tidied", id="tidy", on="always")
    state = await (await (await make_host()).start(wf)).settled()
    assert (state.error.code, state.nodes[1].error.code, state.nodes[2].output) == ("FIRST", "SECOND", "tidied")


async def test_done_result_must_fit_the_output_type(make_host):
    wf = Workflow("w", output=int)

    @wf.node
    def early() -> int:
        raise Done("seven")

    state = await (await (await make_host()).start(wf)).settled()
    assert (state.status, state.error.code, state.error.node) == ("failed", "E_INVALID_OUTPUT", "early")


async def test_failure_inside_a_task_group_is_a_failure(make_host):
    wf = Workflow("w")

    async def part():
        raise Failure("PART", "one part failed")

    @wf.node
    async def fan_out():
        async with asyncio.TaskGroup() as group:
            group.create_task(part())

    assert (await (await (await make_host()).start(wf)).settled()).error.code == "PART"


@pytest.mark.parametrize("count", [126, 130])
async def test_failure_carries_up_to_126_evidence_items_across_a_restart(make_host, count):
    wf = Workflow("w")

    @wf.node
    def check(ctx):
        ctx.evidence(Order(id="A", cents=1))
        raise Failure("MISMATCH", "totals differ", evidence=[{"line": n} for n in range(count - 1)])

    async with make_host() as host:
        run = await host.start(wf)
        await run.settled()
    with pytest.raises(RunFailed, match="totals differ") as failure:
        await (await (await make_host()).run(run.id)).result()
    error = failure.value.state.error
    assert failure.value.code == error.code == "MISMATCH"
    assert error.evidence == [{"id": "A", "cents": 1}, *({"line": n} for n in range(125))]
    assert ("4 evidence items past the limit" in error.message) == (count == 130)


async def test_unstorable_evidence_does_not_hide_the_failure(make_host):
    wf = Workflow("w")

    @wf.node
    def check():
        raise Failure("BAD\ud800", "nul \0 and \udc00", evidence=[float("nan"), 1])

    error = (await (await (await make_host()).start(wf)).settled()).error
    assert (error.code, error.evidence) == ("BAD\\ud800", [1])
    assert error.message.startswith("nul \\x00 and \\udc00 (evidence item 1 was left out: the value is NaN")


@pytest.mark.parametrize("error", [SystemExit(1), KeyboardInterrupt(), StopIteration(), asyncio.CancelledError()])
@pytest.mark.parametrize("style", ["def", "async", "mixed"])
async def test_any_exception_leaves_the_run_waiting_for_recovery(make_host, error, style):
    wf = Workflow("w")

    def plain():
        raise error

    async def awaited():
        raise error

    async def yes():
        return True

    wf.node(awaited if style == "async" else plain, id="odd", when=yes if style == "mixed" else None)
    run = await (await make_host()).start(wf)
    with pytest.raises(RunBlocked) as blocked:
        await run.result(timeout=10)
    assert (blocked.value.state.reason, blocked.value.state.nodes[0].attempts) == ("recovery", 1)


async def test_error_is_stored_with_its_traceback_but_no_locals_or_url_secrets(make_host):
    wf = Workflow("w")

    @wf.node
    def fetch(ctx):
        local = ctx.deps.upper()  # noqa: F841
        raise RuntimeError(f"GET https://bob:{ctx.deps}@example.com/a?token={ctx.deps}&page=2 failed")

    run = await (await make_host(deps="hunter2")).start(wf)
    state = await run.settled()
    assert state.error.message == "RuntimeError: GET https://***@example.com/a?token=***&page=*** failed"
    assert "in fetch" in state.error.traceback
    assert "attempt.py" not in state.error.traceback
    everything = state.model_dump_json() + str([event async for event in run.events(follow=False)])
    assert "hunter2" not in everything.lower()


async def test_progress_is_visible_while_the_node_runs(make_host):
    gate, wf = Gate(), Workflow("w")

    @wf.node
    def count(ctx):
        ctx.progress(3, 10)
        gate.wait()
        ctx.progress(10, 10)

    run = await (await make_host()).start(wf)

    async def progress():
        return (await run.state()).nodes[0].progress

    assert (await until(progress)).model_dump() == {"done": 3, "total": 10}
    gate.open()
    await run.result()
    assert (await progress()).done == 10
