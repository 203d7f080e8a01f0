"""Many processes on one task."""

import asyncio
import contextlib

from remit.engine import RemitError
from remit.host import Host
from remit.owner import Caller

RACE = """
    import json, multiprocessing
    from remit.engine import RemitError
    from remit.host import BlockingHost
    from remit.owner import Caller

    def race(number):
        with BlockingHost(worker=False) as host:
            board = host.board(Caller("s", f"w{number}"))
            start.wait()
            try:
                board.claim(1)
            except RemitError as error:
                board.fact(1, "decision", error.code)
            else:
                board.fact(1, "artifact", "won")
            board.fact(1, "fact", "here")
            board.fact(host.board(Caller("s", "any")).open("mine").id, "fact", "mine")
            host.board(Caller("new", "any")).open("the first of its scope")

    forks = multiprocessing.get_context("fork")
    start = forks.Barrier(20)
    racers = [forks.Process(target=race, args=[number]) for number in range(20)]
    for racer in racers:
        racer.start()
    for racer in racers:
        racer.join()
    print(json.dumps([racer.exitcode for racer in racers]))
"""


async def test_one_of_twenty_processes_wins_a_claim_and_every_fact_is_kept(team, project):
    id = (await team.lead.open("t")).id
    project.write("race.py", RACE)
    assert project.json("python race.py") == [0] * 20
    task = await team.lead.detail(id)
    assert [fact.by for fact in task.facts if fact.statement == "won"] == [task.claimant]
    assert sorted(fact.statement for fact in task.facts) == ["E_TASK_CONFLICT"] * 19 + ["here"] * 20 + ["won"]
    stats = await team.lead.stats()
    assert (task.fact_count, stats.facts.total, stats.open_tasks) == (40, 60, 21)
    assert (await team.host.board(Caller("new", "any")).stats()).open_tasks == 20


async def test_blocker_that_races_an_accept_either_bars_it_or_is_late(team, ledger):
    async with Host(ledger, worker=False) as other:
        bob, late = other.board(team.bob.caller), 0
        for round in range(10):
            id = await team.task("submitted")

            async def block(id=id, reads=round % 3):
                for _ in range(reads):  # `accept` reads before it writes, and would otherwise always lose.
                    await bob.stats()
                return await bob.fact(id, "blocker", "wait")

            verdict, blocker = await asyncio.gather(team.lead.accept(id), block(), return_exceptions=True)
            task = await team.lead.detail(id)
            expected = ("accepted", None) if blocker.late else ("submitted", "E_BLOCKERS_OPEN")
            assert (task.status, getattr(verdict, "code", None)) == expected
            assert (task.blockers, len(task.late_blockers)) == (1, blocker.late)
            late += blocker.late
    stats = await team.lead.stats()
    assert (stats.tasks["accepted"], stats.blockers_late, stats.blockers_open) == (late, late, 10 - late)


async def test_writes_that_race_a_first_opening_or_cross_scopes_all_land(ledger):
    async def work(host, scopes):
        async def write(board):
            with contextlib.suppress(RemitError):  # Unless it is there by now, and of this scope.
                await board.fact(1, "fact", "early")
            await board.fact((await board.open("t")).id, "fact", "mine")

        await asyncio.gather(*(write(host.board(Caller(f"scope{n}", "ann"))) for n in scopes))

    async with Host(ledger, worker=False) as one, Host(ledger, worker=False) as other:
        await asyncio.gather(work(one, range(30)), work(other, reversed(range(30))))
        pages = [await one.board(Caller(f"scope{n}", "ann")).page() for n in range(30)]
    assert sorted(task.id for page in pages for task in page.tasks) == list(range(1, 61))
