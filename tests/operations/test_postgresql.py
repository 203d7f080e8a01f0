"""Workers on a PostgreSQL of the tests' own outlast its restarts, a bad network, a pooler, and each other."""

import asyncio
import contextlib
import os
import signal
import threading
from functools import partial

import psutil
import psycopg
import pytest

from families import ALLOW, Till, leaf, mapping, payer
from fault_proxy import FaultProxy
from postgresql_server import Server, installed, pooler
from remit.engine import Workflow
from remit.host import Host
from support import PATIENCE, Gate, kinds, refused, sql, until, wait_until, waiting_for

PRELUDE = """
    import asyncio, os, signal, sys, time
    from datetime import datetime, timedelta
    from remit.delivery import Adapter, allow
    from remit.engine import Limit, Schedule, Transient, Workflow
    from remit.host import Host

    def note(line):
        with open("calls", "a") as file:
            file.write(f"{line}\\n")

    async def hold():
        while not os.path.exists("go"):
            await asyncio.sleep(0.1)
"""

HELD = f"""{PRELUDE}
    wf = Workflow("held", input=int)

    @wf.node
    async def slow(requirement: int, ctx) -> int:
        if ctx.attempt == 1:
            note("held")
            await hold()
        return requirement

    @wf.node
    def after(slow: int) -> int:
        note(slow)
        return slow

    host = Host(workflows=[wf], concurrency=250, grace=0.5)

    async def main(count):
        async with host:
            await host.start_many(wf, range(count))
            await asyncio.to_thread(sys.stdin.read)

    if __name__ == "__main__":
        asyncio.run(main(int(sys.argv[1])))
"""


def require(program):
    if not installed(program):
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{program} is not installed")


@pytest.fixture(scope="module")
def server():
    require("initdb")
    # It never looks for deadlocks, so whatever waited for it to find one would stall for all to see.
    with Server(fsync="off", deadlock_timeout="1h") as server:
        yield server


@pytest.fixture
def empty_place(server):
    return server.new_database()


@pytest.fixture
def proxy(ledger):
    with FaultProxy(ledger) as proxy:
        yield proxy


def count(ledger, where, table="runs"):
    return sql(ledger, f"SELECT count(*) FROM remit_{table} WHERE {where}")[0][0]


def start_worker(project, command="remit worker app.py", **env):
    project.env, usual = project.env | env, project.env
    worker = project.spawn(command)
    project.env = usual
    wait_until(lambda: count(project.ledger, f"process::jsonb ->> 'pid' = '{worker.pid}'", "workers"))
    return worker


@pytest.mark.parametrize("mode", ["fast", "immediate"])
def test_server_restarts_while_a_dead_workers_runs_are_taken_over(server, project, ledger, proxy, mode):
    project.write("app.py", HELD)
    first = project.spawn("python app.py 250")
    wait_until(lambda: len(project.lines("calls")) == 250)
    second = start_worker(project, REMIT_LEDGER=proxy.url)
    proxy.drop_all(b"node.interrupted")
    first.kill()
    assert proxy.struck.wait(PATIENCE)
    server.stop(mode)
    proxy.mend()
    server.start()
    wait_until(lambda: count(ledger, "status = 'succeeded'") == 250)
    assert sorted(map(int, project.lines("calls")[250:])) == list(range(250))
    assert second.poll() is None


@pytest.mark.parametrize("fault", [FaultProxy.lose_request, FaultProxy.lose_answer])
@pytest.mark.parametrize("event", ["run.started", "effect.dispatched", "effect.applied", "run.succeeded"])
async def test_run_pays_once_whichever_commit_is_cut(proxy, fault, event):
    till = Till()
    async with Host(proxy.url, authorize=ALLOW) as host:
        fault(proxy, event.encode())
        run = await host.start(payer(till), 5)
        assert (await run.result(), till.paid, proxy.struck.is_set()) == (5, [5], True)
        assert ((await kinds(run)).count(event), len(await host.runs())) == (1, 1)


async def test_commit_lost_in_a_crash_is_not_mistaken_for_the_next_with_its_id(server, ledger, proxy):
    def crash():
        assert proxy.struck.wait(PATIENCE)
        held = "SELECT backend_xid::text::bigint FROM pg_stat_activity WHERE state = 'idle in transaction'"
        lost = max((id for (id,) in sql(ledger, f"{held} AND backend_xid IS NOT NULL")), default=0)
        server.stop("immediate")
        server.start()
        while sql(ledger, "SELECT pg_current_xact_id()::text::bigint")[0][0] < lost:
            pass
        proxy.mend()

    async with Host(proxy.url, worker=False) as host:
        first = await host.start(wf := leaf(), 0)  # The next then draws its number with no write to the server's log.
        proxy.drop_all(b"run.started")
        run, _ = await asyncio.gather(host.start(wf, 1), asyncio.to_thread(crash))
        assert [state.id for state in await host.runs()] == [run.id, first.id]


@pytest.mark.parametrize(
    ("command", "stop", "status"),
    [
        ("remit worker app.py", "SIGTERM", 1),
        ("python app.py 0", "SIGTERM", -signal.SIGTERM),
        ("python app.py 0", "leaving its block", 1),
    ],
)
def test_worker_exits_though_all_traffic_is_dropped(project, proxy, command, stop, status):
    project.write("app.py", HELD)
    project.type("remit run app.py --input 7 --detach")
    worker = start_worker(project, command, REMIT_LEDGER=proxy.url)
    wait_until(lambda: project.lines("calls"))
    proxy.drop_all()
    if stop == "SIGTERM":
        worker.terminate()
        worker.wait(PATIENCE)
    said = worker.communicate(timeout=PATIENCE)[1]
    assert (worker.returncode, "it gave no answer" in said) == (status, True), said
    assert project.json("remit run app.py --input 7")["result"] == 7


async def test_host_that_closes_in_silence_leaves_no_thread(proxy):
    before = set(threading.enumerate())
    with refused("E_STORAGE", "no answer"):
        async with Host(proxy.url, grace=0) as host:
            await host.runs()
            proxy.drop_all()
            with contextlib.suppress(TimeoutError):
                await asyncio.wait_for(host.runs(), 0.05)
    await until(lambda: not any(each.name.startswith("remit") for each in set(threading.enumerate()) - before))


FREEZING = f"""{PRELUDE}
    from bank import Pay, paying

    wf = paying(Pay(os.environ["BANK"]), then=lambda pay: note("then"))
    slow = Workflow("slow")

    @slow.node
    async def work(ctx) -> int:
        if ctx.attempt == 1:
            note("held")
            await hold()
        return ctx.attempt

    def freeze_with_locks(side, tx):
        if side == "before" and tx.writes and os.path.exists("freeze"):
            os.remove("freeze")
            tx.database.query("SELECT 1 FROM remit_runs FOR UPDATE")
            os.kill(os.getpid(), signal.SIGSTOP)

    host = Host(workflows=[wf, slow], authorize=allow("*"), lease=float(os.environ.get("LEASE", 3600)))
    host.settings.probe = freeze_with_locks
"""


def test_worker_frozen_in_a_transaction_and_a_send_holds_nobody_up_and_pays_once(project, ledger, bank):
    project.write("app.py", FREEZING)
    project.env["BANK"], bank.script = bank.url, ["hold"]
    project.type("remit run app.py:wf --input 5 --detach")
    project.type("remit run app.py:slow --detach")
    frozen = start_worker(project, LEASE="1")
    wait_until(lambda: bank.posts and project.lines("calls"))
    (project.folder / "freeze").touch()
    wait_until(lambda: psutil.Process(frozen.pid).status() == psutil.STATUS_STOPPED)
    other = start_worker(project)
    wait_until(lambda: count(ledger, "status = 'succeeded' OR (reason = 'outcome' AND for_person)") == 2)
    other.kill()
    (project.folder / "go").touch()
    bank.gate.set()
    frozen.send_signal(signal.SIGCONT)
    wait_until(lambda: count(ledger, "status = 'succeeded'") == 2)
    results = {state["workflow"]: state["result"] for state in project.json("remit runs")}
    assert (results["slow"], bank.posts, bank.paid, project.lines("calls")) == (2, 1, [5], ["held", "then"])


async def test_transaction_that_outlasts_the_servers_patience_is_given_longer(ledger, monkeypatch):
    monkeypatch.setattr("remit.engine.ledger.postgresql._TURN_IDLE_SECONDS", 0.1)
    async with Host(ledger, worker=False) as host:
        slow = host.opened.ledger.write(lambda _: threading.Event().wait(0.3) or "done")
        assert await asyncio.wait_for(slow, PATIENCE) == "done"


SKEWED = f"""
    import datetime, gc, os, time

    skew, true_ns = int(os.environ.get("SKEW", 0)), time.time_ns
    time.time_ns = lambda: true_ns() + skew * 10**9
    time.time = lambda: time.time_ns() / 1e9
    now = classmethod(lambda cls, tz=None: cls.fromtimestamp(time.time(), tz))
    gc.get_referents(vars(datetime.datetime))[0]["now"] = now
    {PRELUDE}
    assert abs(datetime.now().timestamp() - true_ns() / 1e9 - skew) < 60
    held, nap, retried, rationed, tick = map(Workflow, ["held", "nap", "retried", "rationed", "tick"])
    soon = Workflow("soon")

    @held.node
    async def stay() -> None:
        note("held")
        await hold()

    @retried.node
    def busy() -> None:
        raise Transient(retry_after=300)

    nap.sleep(id="nap")(lambda: timedelta(minutes=5))
    soon.sleep(id="nap")(lambda: timedelta(seconds=0.2))
    rationed.node(lambda: 1, id="call", limit=Limit("api", per_minute=0.2))
    tick.node(lambda: 1, id="tick")
    schedules = [Schedule(tick, "* * * * * *", overlap="allow")]
    host = Host(workflows=[held, nap, soon, retried, rationed], schedules=schedules, lease=300)

    async def main():
        async with host:
            for wf in held, nap, soon, retried, rationed, rationed:
                await host.start(wf)
            await host.work()

    if __name__ == "__main__":
        asyncio.run(main())
"""


@pytest.mark.parametrize("skew", [600, -600])
def test_workers_clocks_do_not_matter(project, ledger, skew):
    """The first worker sets leases and times of five minutes. By its own clock, the second would find them over."""

    def ticks():
        return count(ledger, "workflow = 'tick' AND status = 'succeeded'")

    project.write("app.py", SKEWED)
    start_worker(project, "python app.py", SKEW=str(skew))
    wait_until(lambda: project.lines("calls") and count(ledger, "reason IN ('timer', 'retry', 'limit')") >= 3)
    start_worker(project, SKEW=str(-skew))
    seen = ticks()
    wait_until(lambda: ticks() >= seen + 2)
    others = "SELECT workflow, coalesce(reason, status) FROM remit_runs WHERE workflow <> 'tick' ORDER BY 1, 2"
    rest = [("held", "running"), ("nap", "timer"), ("rationed", "limit"), ("rationed", "succeeded")]
    wait_until(lambda: sql(ledger, others) == [*rest, ("retried", "retry"), ("soon", "succeeded")])
    assert count(ledger, "attempts > 1") == count(ledger, "kind = 'node.interrupted'", "events") == 0
    now_ms = "extract(epoch FROM now()) * 1000"
    for table, column in ("runs", "due_ms"), ("workers", "lease_until_ms"), ("rates", "next_us / 1000"):
        assert count(ledger, f"{column} - {now_ms} BETWEEN 100000 AND 400000", table) == (1 if table == "rates" else 2)
    late_ms = "created_ms - extract(epoch FROM right(key, 20)::timestamptz) * 1000"
    assert count(ledger, f"workflow = 'tick' AND {late_ms} NOT BETWEEN 0 AND 200000") == 0


async def test_hosts_work_through_a_pooler_and_leave_nothing_on_its_connections(server, empty_place):
    require("pgbouncer")
    till = Till()
    wf = mapping(payer(till), concurrency=10)
    with pooler(server) as port:
        url = empty_place.replace(f":{server.port}/", f":{port}/")
        async with contextlib.AsyncExitStack() as stack:
            client = await stack.enter_async_context(Host(url, create=True, worker=False))
            for _ in range(3):
                await stack.enter_async_context(Host(url, workflows=[wf], authorize=ALLOW, concurrency=5))
            batches = [list(range(start, start + 20)) for start in range(0, 100, 20)]
            runs = await client.start_many(wf, batches)
            assert (await asyncio.gather(*(run.result() for run in runs)), till.paid) == (batches, list(range(100)))
        ((pooled,),) = sql(url, "SELECT count(*) FROM pg_stat_activity WHERE datname = current_database()")
        left = "SELECT name FROM pg_prepared_statements UNION SELECT pg_listening_channels()"
        left += " UNION SELECT name FROM pg_settings WHERE source = 'session' AND name <> 'application_name'"
        with contextlib.ExitStack() as stack:
            for _ in range(pooled):  # Each stays in its transaction, so the next is given another connection.
                assert stack.enter_context(psycopg.connect(url)).execute(left).fetchall() == []


async def test_rolling_deploy_leaves_each_run_to_its_own_version(ledger):
    def version(name, gate):
        wf = Workflow("order", version=name)
        wf.node(lambda: gate.wait(), id="pack")
        wf.signal("paid")
        wf.node(lambda ctx: ctx.deps, id="ship")
        return wf

    gate = Gate()
    old, new = version("1", gate), version("2", gate)
    async with Host(ledger, workflows=[new], deps="new") as green:
        async with Host(ledger, workflows=[old], deps="old", concurrency=2) as blue:
            olds = [await green.run(run.id) for run in await blue.start_many(old, range(6))]
            news = await green.start_many(new, range(6))
            await gate.reached(8)
            await green.opened.controller.look()
            assert [len(await green.runs(status=status)) for status in ("running", "queued")] == [8, 4]
            gate.open()
            last = olds.pop()
            for run in *olds, *news:
                await run.signal("paid", True)
            assert [await run.result() for run in (*olds, *news)] == ["old"] * 5 + ["new"] * 6
            await waiting_for(last, "signal")
        await last.signal("paid", True)
        await waiting_for(last, "version")
        await last.upgrade(new)
        assert (await last.result(), gate.arrivals) == ("new", 12)


async def test_ledger_shares_a_database_and_needs_only_rights_on_its_own_rows(server, empty_place):
    names = "SELECT relname FROM pg_class WHERE relnamespace = 'public'::regnamespace AND relname !~ '^remit_'"
    for table in "runs", "events", "tasks":
        sql(empty_place, f"CREATE TABLE {table} AS SELECT 'theirs' AS id")
    async with Host(empty_place, create=True, worker=False):
        assert sorted(sql(empty_place, names)) == [("events",), ("runs",), ("tasks",)]
    sql(
        empty_place,
        f"""CREATE ROLE worker LOGIN PASSWORD '{server.password}';
        ALTER ROLE worker SET default_transaction_isolation = serializable;
        ALTER ROLE worker SET synchronous_commit = off;
        GRANT SELECT, INSERT, UPDATE, DELETE ON ALL TABLES IN SCHEMA public TO worker;
        GRANT USAGE ON ALL SEQUENCES IN SCHEMA public TO worker""",
    )
    with psycopg.connect(empty_place) as application, FaultProxy(empty_place.replace("remit:", "worker:")) as proxy:
        application.execute("LOCK runs, events, tasks")
        async with Host(proxy.url, authorize=ALLOW) as host:
            proxy.lose_answer(b"run.started")
            assert await (await host.start(mapping(payer(Till())), [1, 2])).result() == [1, 2]
            durability = await host.opened.ledger.write(lambda tx: tx.database.query("SHOW synchronous_commit"))
            assert durability == [("on",)]


async def test_writers_that_lock_in_opposite_orders_do_not_wait_for_the_server_to_notice(ledger):
    holding = [threading.Event(), threading.Event()]

    def lock(numbers, side, tx):
        tx.run(numbers[side])
        holding[side].set()
        assert holding[1 - side].wait(PATIENCE)
        return tx.run(numbers[1 - side]).number

    async with Host(ledger, worker=False) as one, Host(ledger, worker=False) as other:
        numbers = [run.number for run in await one.start_many(leaf(), [1, 2])]
        writes = [host.opened.ledger.write(partial(lock, numbers, side)) for side, host in enumerate([one, other])]
        assert await asyncio.gather(*writes) == numbers[::-1]


NESTED = f"""{PRELUDE}
    from families import mapping, payer

    class Pay(Adapter[int, int]):
        name = "pay"

        def execute(self, request, key):
            note(request)
            return request

    wf = mapping(mapping(mapping(payer(Pay()), "inner", concurrency=3), "middle", concurrency=3), concurrency=4)
    host = Host(workflows=[wf], authorize=allow("*"), concurrency=6)
"""


def test_workers_share_nested_maps_with_effects(project, ledger):
    project.write("app.py", NESTED)
    workers = [project.spawn("remit worker app.py") for _ in range(3)]
    wait_until(lambda: count(ledger, "true", "workers") == 3)
    tree = [[[36 * a + 6 * b + c for c in range(6)] for b in range(6)] for a in range(6)]
    id = project.json(f"remit run app.py:wf --input '{tree}' --detach")["id"]
    wait_until(lambda: not count(ledger, "ended_ms IS NULL"))
    assert project.json(f"remit show {id}")["result"] == tree
    assert sorted(map(int, project.lines("calls"))) == list(range(216))
    for worker in workers:
        worker.terminate()
        assert "E_STOR" not in project.finish(worker).stderr
