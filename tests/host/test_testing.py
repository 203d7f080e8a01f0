"""The test kit."""

import pytest

from remit.engine import Workflow
from support import refused


def two_nodes(calls):
    wf = Workflow("w")
    wf.node(lambda: calls.append("a"), id="a")

    @wf.node
    async def b():
        calls.append("b")
        return "done"

    return wf


@pytest.mark.parametrize(
    ("point", "expected"), [("before:a", "aab"), ("after:a", "ab"), ("before:b", "abb"), ("after:run.succeeded", "ab")]
)
async def test_next_host_takes_over_after_a_planned_crash(make_host, crash_at, point, expected):
    calls, crash = [], crash_at(point)
    wf = two_nodes(calls)
    run = await (await make_host([wf])).start(wf)
    await crash
    with refused("E_CRASHED"):
        await run.pause()
    assert await (await (await make_host([wf])).run(run.id)).result() == "done"
    assert "".join(calls) == expected


async def test_bad_crash_point_and_a_clock_going_back_are_refused(crash_at, clock):
    with refused("E_INPUT", "before:NODE"):
        crash_at("a")
    with refused("E_INPUT"):
        await clock.advance(-1)


def test_plugin_works_in_a_users_project_and_reports_a_crash_that_never_came(bare_project):
    bare_project.write(
        "test_mine.py",
        """
        import asyncio
        from remit.engine import Workflow

        wf = Workflow("w")
        wf.node(lambda ctx: ctx.deps, id="a")

        def test_deps(make_host, crash_at):
            async def main():
                async with make_host([wf], deps=7) as host:
                    return await (await host.start(wf)).result()

            crash_at("after:misspelt")
            assert asyncio.run(main()) == 7
        """,
    )
    report = bare_project.type("python -m pytest -q -p no:cacheprovider", 1).stdout
    assert "1 passed, 1 error" in report
    assert "No host reached the crash point 'after:misspelt'" in report
