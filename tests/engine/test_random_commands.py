"""Whatever commands and crashes come in whatever order, following `next` ends the run, and rightly."""

import contextlib
import random

import pytest

from remit.engine import Failure, RemitError, Transient, Workflow


def version(calls, faults, bonus):
    wf = Workflow("walk", input=int, output=int)

    def step(ctx, name, value):
        calls.append((ctx.generation, name))
        if faults and (fault := faults.pop()):
            raise fault
        return value

    wf.node(lambda ctx, requirement: step(ctx, "a", requirement + bonus), id="a")
    wf.node(lambda ctx, a: step(ctx, "undo", a), id="undo", on="failure")
    wf.node(lambda ctx, a: step(ctx, "b", a * 2), id="b", when=lambda a: a % 2 == 0)
    wf.node(lambda ctx: step(ctx, "tidy", None), id="tidy", on="always")
    wf.node(lambda ctx, previous: step(ctx, "c", previous + 1), id="c")
    return wf


@pytest.mark.parametrize("seed", range(6))
async def test_every_stop_has_a_command_that_works(make_host, clock, seed):
    draw = random.Random(seed)
    calls, faults = [], []
    versions = [version(calls, faults, bonus) for bonus in (0, 10)]
    host = await make_host(versions)
    for _ in range(8):
        faults[:] = draw.choices([None, None, Transient(), KeyError(), Failure("NO")], k=8)
        run = await host.start(versions[0], draw.randrange(5))
        for _ in range(12):
            commands = {
                run.pause: (),
                run.resume: (),
                run.retry: (),
                run.change_input: (draw.randrange(5),),
                run.upgrade: (draw.choice(versions),),
                clock.advance: (draw.choice([0, 60]),),
                run.cancel if draw.random() < 0.2 else run.state: (),
            }
            command = draw.choice(list(commands))
            with contextlib.suppress(RemitError):
                await command(*commands[command])
        faults.clear()
        await clock.advance(60)
        while (state := await run.settled()).next:
            await getattr(run, state.next.split()[1])()
        if state.status == "succeeded":
            a = state.input + (10 if state.digest == versions[1].digest else 0)
            assert state.result == (a * 2 if a % 2 == 0 else a) + 1
        done = [(e.generation, e.node) async for e in run.events() if e.kind == "node.succeeded"]
        assert len(done) == len(set(done))
        assert state.requested == []
